import sqlite3
import time
from contextlib import closing
from dataclasses import replace

import pytest

from agent.detection.alerts import Alert
from agent.detection.verdicts import Finding, Kind
from agent.errors import UserError
from agent.scans import join
from agent.store.alerts import find_alerts
from agent.store.batch import Scanned
from agent.store.blocks import StoredArea
from agent.store.database import reading
from agent.store.writer import writing
from agent.times import SECOND
from tests.helpers import block

HOSTILE = "a'); DROP TABLE alerts; --"
ALERT = Alert(Kind.SENSOR, HOSTILE, HOSTILE, 0, None, (Finding("t", (HOSTILE,), "odd", {}),))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "an agent?.db"


def scan(second, **values):
    return Scanned(HOSTILE, block({k: [v] for k, v in values.items()}, times=[second]), ())


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_scans_keep_their_order_when_the_clock_steps_back(path):
    with writing(path, "run", 0) as writer:
        for value, second in enumerate([10, 11, 5, 6, 10]):
            writer.put(scan(second, a=value))
    with reading(path) as db:
        area = StoredArea(db, HOSTILE)
        assert join(list(area.blocks())).values[:, 0].tolist() == [0, 1, 2, 3, 4]
        assert join(list(area.blocks(6 * SECOND, 10 * SECOND))).values[:, 0].tolist() == [0, 3, 4]


def test_an_area_may_change_its_tags_between_runs(path):
    for record in (scan(0, a=1, b=2), scan(1, c=3, a=4)):
        with writing(path, "run", 0) as writer:
            writer.put(record)
    with reading(path) as db:
        area = StoredArea(db, None)
        assert area.tags == ["a", "b", "c"]
        assert [part.values.tolist() for part in area.blocks()] == [[[1, 2]], [[3, 4]]]


def test_an_alert_left_open_ends_with_the_last_scan_when_the_next_run_starts(path):
    with writing(path, "run", 0) as writer:
        writer.put(ALERT)
        writer.put(scan(7, a=1))
    with reading(path) as db:
        assert find_alerts(db)[0]["ended"] is None
    with writing(path, "run", 0), reading(path) as db:
        (alert,) = find_alerts(db, area=HOSTILE)
    assert (alert["ended"], alert["tags"]) == ("1970-01-01T00:00:07.000Z", [HOSTILE])


def test_nothing_is_lost_while_another_program_locks_the_database(path, logs):
    with writing(path, "run", 0) as writer:
        with closing(sqlite3.connect(path)) as other:
            other.execute("BEGIN IMMEDIATE")
            writer.put(scan(0, a=1))
            writer.put(ALERT)
            eventually(lambda: writer.failure)
        eventually(lambda: not writer.failure)
        with reading(path) as db:
            assert len(find_alerts(db)) == len(list(StoredArea(db, None).blocks())) == 1
    assert "locked" in logs[0]["cause"]


def test_recording_goes_on_when_someone_deletes_an_open_alert(path):
    with (
        writing(path, "run", 0) as writer,
        closing(sqlite3.connect(path, isolation_level=None)) as db,
    ):
        writer.put(ALERT)
        eventually(lambda: db.execute("DELETE FROM alerts").rowcount)
        writer.put(replace(ALERT, ended=SECOND))
        writer.put(scan(0, a=1))
    with reading(path) as db:
        assert len(list(StoredArea(db, None).blocks())) == 1


def test_a_second_agent_is_refused(path):
    second = writing(path, "run", 0)
    with writing(path, "run", 0), pytest.raises(UserError, match="another agent"), second:
        pass


@pytest.mark.parametrize("opened", [reading, lambda path: writing(path, "run", 0)])
def test_a_database_that_is_not_ours_to_use_is_refused_and_left_alone(path, opened):
    def refused(message):
        before = path.read_bytes()
        with pytest.raises(UserError, match=message), opened(path):
            pass
        assert path.read_bytes() == before

    with writing(path, "run", 0), closing(sqlite3.connect(path)) as db, db:
        db.execute("INSERT INTO _sqlite_migrations VALUES (NULL, 'agent', 'later', '')")
    refused("newer release")
    with closing(sqlite3.connect(path)) as db:
        db.execute("DROP TABLE _sqlite_migrations")
    refused("some other program")
    path = path.with_suffix(".csv")
    path.write_text("time,a\n" * 100)
    refused("not a database")
