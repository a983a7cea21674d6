import sqlite3
from contextlib import closing, contextmanager

import numpy as np
import pytest

from agent.commissioning.storage import bytes_per_day, days_kept
from agent.config.schema import Config
from agent.config.store import StoreConfig
from agent.detection.verdicts import Detector, Verdict
from agent.scans import Block, qualify
from agent.store.files import size_on_disk
from agent.store.writing.custody import Custody, NoRoomError
from agent.store.writing.records import Notice, Scanned
from agent.times import DAY, SECOND
from tests.agents import rows, stored
from tests.records import alert

HOUR = 3600


class Recorder:
    """Drives the database as the writer does, but on a clock of its own."""

    def __init__(self, custody, tags):
        self._custody, self._tags, self._rng = custody, tags, np.random.default_rng(0)
        self.second = self.clock_error = self.largest = 0

    def record(self, seconds, every=1, at_once=50):
        for _ in range(seconds // (every * at_once)):
            times = (self.second + self.clock_error + every * np.arange(at_once)) * SECOND
            self.second += every * at_once
            values = self._rng.normal(50, 1, (at_once, self._tags)).astype(np.float32).astype(float)
            block = Block(
                tuple(map(str, range(self._tags))), frozenset(), times, values, qualify(values)
            )
            verdicts = [Verdict(0, int(time), Detector.SENSOR, 0.51) for time in times]
            self._commit([Scanned("area", block, self.second * SECOND, verdicts)], [])

    def alert(self, text="odd", is_ended=True):
        opened = alert(self.second, "area", text)
        uid = f"{self._rng.integers(2**60)}"
        notices = [Notice(uid, "opened", opened, ("siem",))]
        notices += [Notice(uid, "closed", opened.ending(opened.started))] * is_ended
        self._commit([], notices)

    def _commit(self, scans, notes):
        self._custody.commit(scans, notes)
        while True:
            self.largest = max(self.largest, size_on_disk(self._custody.limits.path))
            if not self._custody.tidy():
                return


@contextmanager
def recording(database, tags=100, **limits):
    with closing(Custody(StoreConfig(path=database, **limits), "run", 0)) as custody:
        custody.open()
        yield Recorder(custody, tags)


def seconds_kept(database):
    scans = stored(database)[0]
    assert rows(database, "SELECT count(*) FROM verdicts") == [(len(scans),)]
    return set((scans.times // SECOND).tolist())


def test_by_size_old_scans_go_first_then_evidence_and_the_log_counts(database):
    with recording(database, max_size="4MB") as recorder:
        recorder.record(1000)
        recorder.alert()
        recorder.record(20_000)
        kept = seconds_kept(database)
        assert {*range(700, 1300), *range(18_000, 21_000)} <= kept
        assert kept.isdisjoint({*range(600), *range(1400, 10_000)})
        for _ in range(30):
            recorder.alert()
            recorder.record(700)
        assert min(seconds_kept(database)) > 21_000
    assert len(stored(database)[1]) == 31
    assert 3e6 < recorder.largest <= 4e6


def test_by_size_alerts_go_last_and_never_an_open_one(database):
    with recording(database, max_size="4MB") as recorder:
        recorder.alert(is_ended=False)
        recorder.record(2000)
        for _ in range(400):
            recorder.alert("long " * 600)
        assert recorder._custody.dropped["messages"] == 401 - len(stored(database)[1]) > 0
    scans, alerts = stored(database)
    assert (len(scans), alerts[0]["id"], alerts[-1]["id"]) == (50, 1, 401)
    assert recorder.largest <= 4e6


def test_by_age_scans_evidence_and_alerts_each_have_their_time(database):
    with recording(database, 2, keep_scans="2h", keep_evidence="6h", keep_alerts="10h") as recorder:
        recorder.record(HOUR)
        recorder.alert()
        recorder.record(4 * HOUR)
        kept = seconds_kept(database)
        assert {*range(HOUR - 300, HOUR + 300), *range(3 * HOUR, 5 * HOUR)} <= kept
        assert len(kept) < 2.5 * HOUR
        recorder.record(3 * HOUR)
        assert (min(seconds_kept(database)) > 5 * HOUR, len(stored(database)[1])) == (True, 1)
        recorder.record(4 * HOUR)
        assert stored(database)[1] == []


def test_an_alert_that_stays_open_does_not_keep_everything(database):
    with recording(database, 2, keep_scans="1h") as recorder:
        recorder.alert(is_ended=False)
        recorder.record(4 * HOUR)
    assert {second for second in seconds_kept(database) if second < 2 * HOUR} == {*range(3000)}


@pytest.mark.parametrize("step", [40 * 365, -40 * 365])
def test_a_step_of_the_clock_expires_nothing_early_and_nothing_late(database, step):
    with recording(database, 2, keep_scans="2h") as recorder:
        recorder.record(HOUR)
        recorder.clock_error = step * DAY // SECOND
        recorder.record(HOUR)
    assert len(seconds_kept(database)) == 2 * HOUR
    with recording(database, 2, keep_scans="2h") as recorder:  # and the steady clock is at 0 again
        recorder.clock_error = 10 * HOUR
        recorder.record(3 * HOUR // 2)
    assert 2 * HOUR <= len(seconds_kept(database)) < 2.3 * HOUR


def test_a_lower_limit_shrinks_the_file(database):
    with recording(database) as recorder:
        recorder.record(30_000)
    assert size_on_disk(database) > 9e6
    with recording(database, max_size="4MB") as recorder:
        recorder.record(200)
        assert size_on_disk(database) <= 4e6
    assert 29_999 in seconds_kept(database)


def test_a_query_that_is_left_open_cannot_make_the_log_outgrow_the_limit(database):
    with recording(database, max_size="4MB") as recorder:
        recorder.record(100)
        with closing(sqlite3.connect(database)) as reader:
            reader.executescript("BEGIN; SELECT * FROM blocks")
            with pytest.raises(NoRoomError, match="keeps a query open"):
                recorder.record(30_000)
            recorder.alert()
        recorder.record(1000)
    assert recorder.largest < 4.2e6


@pytest.mark.parametrize("tags", [10, 100, 1000])
def test_check_foretells_how_much_is_stored(database, tags):
    listed = [{"name": f"t{n}", "node": f"ns=1;i={n}"} for n in range(tags)]
    source = {"name": "plc", "url": "opc.tcp://127.0.0.1", "tags": listed}
    config = Config.model_validate({"source": [source]})
    with recording(database, tags) as recorder:
        recorder.record(2400, at_once=2)
    assert 0.7 < size_on_disk(database) * 36 / bytes_per_day(config) < 1.1
    assert days_kept(config) > 14 or tags > 100
