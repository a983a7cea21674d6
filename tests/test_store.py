import os
import sqlite3
import threading
from contextlib import closing

import numpy as np
import pytest

from agent.config.store import StoreConfig
from agent.errors import UserError
from agent.scans import Block, join, qualify
from agent.store.blocks import StoredArea
from agent.store.database import reading
from agent.store.writing import backlog
from agent.store.writing.custody import Custody
from agent.store.writing.outbox import Outbox
from agent.store.writing.records import Notice, Scanned
from agent.store.writing.retention import log_room
from agent.times import SECOND
from tests.agents import opened, rows, stored
from tests.records import HOSTILE, alert, eventually, scan


@pytest.fixture
def path(tmp_path):
    return tmp_path / "an agent?.db"


@pytest.fixture
def announced():
    class Announced(list):
        def __call__(self, notice, written):
            self.append((notice.state, written and written.number))

    return Announced()


@pytest.mark.parametrize("seed", range(10))
def test_any_block_comes_back_bit_for_bit(path, seed):
    rng = np.random.default_rng(seed)
    scans, tags = rng.integers(1, 40, 2)
    values = rng.integers(0, 2**64, (scans, tags), np.uint64).view(np.float64)
    quality = qualify(values) * 3
    times = rng.integers(0, 2**56, scans)
    block = Block(tuple(map(str, range(tags))), frozenset(), times, values, quality)
    with opened(path) as store:
        store.put(Scanned("area", block, 0))
    back, _ = stored(path)
    for name in ("times", "values", "quality"):
        assert getattr(back, name).tobytes() == getattr(block, name).tobytes()


def test_scans_keep_their_order_when_the_clock_steps_back(path):
    with opened(path) as store:
        for value, second in enumerate([10, 11, 5, 6, 10]):
            store.put(scan(second, value, a=value))
    with reading(path) as db:
        area = StoredArea(db, HOSTILE)
        assert join(list(area.blocks())).values[:, 0].tolist() == [0, 1, 2, 3, 4]
        assert join(list(area.blocks(6 * SECOND, 10 * SECOND))).values[:, 0].tolist() == [0, 3, 4]


def test_an_area_may_change_its_tags_between_runs(path):
    for record in (scan(0, a=1, b=2), scan(1, c=3, a=4)):
        with opened(path) as store:
            store.put(record)
    with reading(path) as db:
        area = StoredArea(db, None)
        assert area.tags == ["a", "b", "c"]
        assert [part.values.tolist() for part in area.blocks()] == [[[1, 2]], [[3, 4]]]


def test_an_alert_can_be_read_by_others_before_it_is_announced(path):
    seen = []
    with opened(path, lambda *_: seen.extend(rows(path, "SELECT id FROM alerts"))) as store:
        store.put(alert())
        eventually(lambda: seen)
    assert seen == [(1,)]


def test_an_open_alert_comes_back_as_it_was_and_is_not_announced_again(path, announced):
    with opened(path, announced) as store:
        store.put(alert())
        store.put(alert(text="odder"))
    with opened(path, announced) as store:
        assert store.open_alerts == [alert(text="odder")]
        store.put(alert().ending(SECOND))
    assert announced == [("opened", 1), ("closed", 1)]


def test_while_it_is_locked_alerts_are_announced_as_unstored_and_nothing_is_lost(
    path, announced, logs
):
    with opened(path, announced) as store:
        with closing(sqlite3.connect(path)) as other:
            other.execute("BEGIN IMMEDIATE")
            store.put(scan(0, a=1))
            store.put(alert())
            eventually(lambda: announced)
            assert "locked" in store.status()["failure"]
        eventually(lambda: not store.status()["failure"])
    assert list(map(len, stored(path))) == [1, 1]
    assert announced == [("opened", None)]
    assert [line["log_level"] for line in logs] == ["error", "warning"]


def test_a_database_that_is_locked_at_the_start_is_waited_for(path, announced):
    with opened(path) as store:
        store.put(alert())
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        with opened(path, announced) as store:
            assert store.open_alerts == [alert()]
            store.put(scan(0, a=1))
            other.rollback()
    scans, (still_open,) = stored(path)
    assert (len(scans), still_open["ended"], announced) == (1, None, [])


def test_an_alert_that_could_not_be_resumed_is_closed_once_the_database_opens(path, announced):
    with opened(path) as store:
        store.put(alert())
    other = sqlite3.connect(path)
    other.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
    with opened(path, announced) as store:
        assert store.open_alerts == []
        other.close()
    assert announced == [("closed", 1)]


def test_a_message_waits_until_it_is_delivered_whether_or_not_it_could_be_stored(path):
    def waiting():
        return [(m["area"], m["stored"]) for m in outbox.messages()]

    with opened(path) as store:
        store.outputs, outbox = ("siem", "other"), Outbox(store.writer, "siem")
        store.put(alert(area="first"))
        eventually(waiting)
        with closing(sqlite3.connect(path)) as other:
            other.execute("BEGIN IMMEDIATE")
            store.put(alert(area="second"))
            store.put(alert(area="third"))
            eventually(lambda: len(waiting()) == 3)
            assert waiting() == [("first", True), ("second", False), ("third", False)]
            for message in outbox.messages()[:2]:
                outbox.delivered(message)
            assert waiting() == [("third", False)]
    with opened(path) as store:
        outbox = Outbox(store.writer, "siem")
        assert waiting() == [("third", True)]
        assert len(Outbox(store.writer, "other").messages()) == 3


def test_the_queues_are_bounded_and_count_what_they_drop(path, monkeypatch, logs):
    monkeypatch.setattr(backlog, "MOST_BYTES", 50_000)
    monkeypatch.setattr(backlog, "MOST_NOTES", 5)
    with opened(path) as store:
        with closing(sqlite3.connect(path)) as other:
            other.execute("BEGIN IMMEDIATE")
            store.put(scan(0, a=0))
            eventually(lambda: store.status()["failure"])
            for second in range(7):
                store.put(alert(second, area=str(second)))
            for second in range(1, 500):
                store.put(scan(second, a=second))
            assert store.status()["waiting"] < 50
        eventually(lambda: not store.status()["waiting"])
        dropped = store.status()["dropped"]
    scans, alerts = stored(path)
    assert (len(scans) + dropped["scans"], scans.values[-1, 0]) == (500, 499)
    assert (len(alerts), dropped["notices"]) == (5, 2)
    assert sum(line.get("scans", 0) for line in logs) == dropped["scans"]


def test_a_disk_that_hangs_holds_no_alert_back(path, announced):
    awake = threading.Event()
    with opened(path, announced) as store:
        store.writer.custody.db.conn.set_progress_handler(lambda: not awake.wait(), 1)
        try:
            store.put(alert())
            eventually(lambda: store.writer.watch() and announced)
            assert store.status()["failure"] == "the disk does not answer"
        finally:
            awake.set()
    assert announced == [("opened", None)]
    assert rows(path, "SELECT count(*) FROM alerts") == [(1,)]


def test_recording_goes_on_when_someone_deletes_an_open_alert(path):
    with opened(path) as store, closing(sqlite3.connect(path, isolation_level=None)) as db:
        store.put(alert())
        eventually(lambda: db.execute("DELETE FROM alerts").rowcount)
        store.put(alert().ending(SECOND))
        store.put(scan(0, a=1))
    assert len(stored(path)[0]) == 1


def test_a_database_that_is_deleted_is_made_again_with_its_alerts_and_messages(path, announced):
    with opened(path, announced) as store:
        store.outputs = ("siem",)
        store.put(alert())
        eventually(lambda: announced)
        path.unlink()
        store.put(scan(0, a=1))
    assert list(map(len, stored(path))) == [1, 1]
    assert announced == [("opened", 1)]
    assert rows(path, "SELECT output, alert FROM outbox") == [("siem", 1)]


def fill(path):
    with opened(path) as store:
        store.outputs = ("siem",)
        store.put(alert(area="over"))
        store.put(alert(area="over").ending(SECOND))
        store.put(alert())
        for second in range(3000):
            store.put(scan(second, a=second))


def overwrite(path, table):
    ((page,),) = rows(path, f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'")
    with path.open("r+b") as file:
        file.seek(4096 * (page - 1))
        file.write(b"\xa5" * 4096)


@pytest.mark.parametrize(
    ("damage", "saved"),
    [
        (lambda path: path.write_bytes(b"\xa5" * 100 + path.read_bytes()[100:]), 0),
        (lambda path: os.truncate(path, path.stat().st_size // 2), 0),
        (lambda path: overwrite(path, "alerts"), 0),
        (lambda path: overwrite(path, "blocks"), 2),
        (lambda path: overwrite(path, "verdicts"), 2),
        (lambda path: overwrite(path, "layouts"), 2),
    ],
    ids=["header", "cut", "alerts", "blocks", "verdicts", "layouts"],
)
def test_a_damaged_file_is_set_aside_and_what_can_be_read_of_its_alerts_is_saved(
    path, damage, saved, logs
):
    fill(path)
    damage(path)
    earlier = path.with_name(path.name + ".damaged-1")
    earlier.write_text("from last year")
    with opened(path) as store:
        eventually(lambda: store.status()["set_aside"])
        store.put(scan(5000, a=1))
        store.put(alert(area="new"))
    scans, alerts = stored(path)
    assert (len(scans), alerts[-1]["area"]) == (1, "new")
    assert len(alerts) > saved
    assert not saved or rows(path, "SELECT count(*) FROM outbox") == [(3,)]
    assert earlier.read_text() == "from last year"
    assert path.with_name(path.name + ".damaged-2").stat().st_size > 50_000
    assert sum("set aside" in line["event"] for line in logs) == 1


def test_damaged_scans_are_named_and_never_given_as_values(path):
    fill(path)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE blocks SET arrays = substr(arrays, 1, length(arrays) - 9) WHERE id = 1")
    with pytest.raises(UserError, match=r"scans of 1970.* are damaged"):
        stored(path)


def test_a_second_agent_is_refused_by_any_name(path):
    (link := path.with_name("link.db")).symlink_to(path)
    for name in (path, link):
        with opened(path), pytest.raises(UserError, match="another agent"), opened(name):
            pass


@pytest.mark.parametrize("use", [reading, opened])
def test_a_database_that_is_not_ours_to_use_is_refused_and_left_alone(path, use):
    def refused(message):
        before = path.read_bytes()
        with pytest.raises(UserError, match=message), use(path):
            pass
        assert path.read_bytes() == before

    with opened(path), closing(sqlite3.connect(path)) as db, db:
        db.execute("INSERT INTO _sqlite_migrations VALUES (NULL, 'agent', 'later', '')")
    refused("newer release")
    with closing(sqlite3.connect(path)) as db:
        db.execute("DROP TABLE _sqlite_migrations")
    refused("some other program")


def test_a_recording_is_never_taken_for_a_damaged_database(path):
    with pytest.raises(ValueError, match="cannot be the database"):
        opened(path.with_suffix(".CSV"))


def test_an_alert_does_not_wait_for_the_log_to_be_copied_back_unless_it_is_far_too_long(path):
    def log_size_when_copied(note):
        before = path.read_bytes()
        for count in range(1, 1_000):
            custody.commit([scan(count, a=count)], note(count))
            if path.read_bytes() != before:
                return path.with_name(path.name + "-wal").stat().st_size
        raise AssertionError

    limits = StoreConfig.model_construct(path=path, max_size=8_000_000)
    with closing(Custody(limits, "run", 0)) as custody:
        custody.open()
        custody.tidy()
        plain = log_size_when_copied(lambda count: [])
        hurried = log_size_when_copied(lambda count: [Notice(str(count), "opened", alert(count))])
    assert 1.3 * plain < hurried < log_room(limits)
