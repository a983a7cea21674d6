"""The running agent's one door to the database."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from uuid import uuid4

from sqlite_utils import Database

from agent.config.store import StoreConfig
from agent.detection.alerts import Alert
from agent.detection.verdicts import Kind
from agent.errors import UserError
from agent.status import AlertStatus, StoreStatus
from agent.store.database import reading
from agent.store.files import size_on_disk
from agent.store.findings import findings_of
from agent.store.shelves import active_shelves, shelf_for
from agent.store.writing.custody import Custody
from agent.store.writing.notices import Written
from agent.store.writing.records import Change, Notice, Scanned
from agent.store.writing.writer import Writer
from agent.times import iso, parse_iso

Announce = Callable[[Notice, Written | None], None]


class Store:
    """Knows which alerts are open, across restarts and across the loss of a database."""

    def __init__(self, custody: Custody, time: int, announce: Announce) -> None:
        self.outputs: tuple[str, ...] = ()
        self._custody, self._time = custody, time
        self._lock = threading.Lock()
        self._handled: dict[str, str] = {}  # by uid: "acknowledged" or "shelved"
        self.writer = Writer(custody, announce, self._review)
        self._open: dict[tuple[Kind, str], Notice] = {_key(n.alert): n for n in self._left_open()}

    @property
    def open_alerts(self) -> list[Alert]:
        with self._lock:
            return [notice.alert for notice in self._open.values()]

    def put(self, record: Scanned | Alert | Change) -> None:
        if not isinstance(record, Alert):
            self.writer.put(record)
            return
        with self._lock:
            known = self._open.pop(_key(record), None)
            uid = known.uid if known else uuid4().hex
            if record.ended is not None:
                notice = Notice(uid, "closed", record, self.outputs)
            elif known:
                notice = self._open[_key(record)] = Notice(uid, "changed", record)
            else:
                notice = self._open[_key(record)] = Notice(uid, "opened", record, self.outputs)
            self.writer.put(notice)

    def limit(self, limits: StoreConfig) -> None:
        self._custody.limits = limits

    def status(self) -> StoreStatus:
        limits, retention = self._custody.limits, self._custody.retention
        aside = self._custody.set_aside
        return StoreStatus(
            path=str(limits.path),
            bytes=size_on_disk(limits.path),
            most_bytes=limits.max_size,
            failure=self.writer.failure,
            is_disk_short=bool(retention and retention.is_disk_short),
            set_aside=str(aside) if aside and aside.exists() else None,
            waiting=len(self.writer.backlog),
            dropped=dict(self._custody.dropped),
        )

    def alert_status(self) -> list[AlertStatus]:
        with self._lock:
            notices = list(self._open.values())
        return [
            AlertStatus(
                kind=notice.alert.kind,
                origin=notice.alert.origin,
                started=iso(notice.alert.started),
                summary=notice.alert.summary,
                handling=self._handled.get(notice.uid, "unacknowledged"),
            )
            for notice in notices
        ]

    def _review(self, is_reopened: bool) -> None:
        """Take up what people have done. An alert whose shelf is gone is announced now."""
        if is_reopened:
            self._reconcile()
        if not self._open:
            return
        db = self._custody.db
        query = "SELECT uid, acknowledged, shelf, announced FROM alerts WHERE ended IS NULL"
        stored, shelves, handled = {r["uid"]: r for r in db.query(query)}, active_shelves(db), {}
        with self._lock:
            for notice in (each for each in self._open.values() if each.uid in stored):
                row = stored[notice.uid]
                shelf = shelf_for(shelves, notice.fields() | {"origin": notice.alert.origin})
                if not (shelf or row["announced"]):
                    self.writer.put(Notice(notice.uid, "opened", notice.alert, self.outputs))
                elif shelf != row["shelf"]:
                    self.writer.put(Notice(notice.uid, "changed", notice.alert))
                if shelf or row["acknowledged"]:
                    handled[notice.uid] = "shelved" if shelf else "acknowledged"
        self._handled = handled

    def _reconcile(self) -> None:
        """The database may lack alerts that are open, or hold some that could not be resumed."""
        stored = self._left_open()
        with self._lock:
            notes = (note for _, note in self.writer.backlog.notes())
            known = {n.uid for n in (*notes, *self._open.values()) if isinstance(n, Notice)}
            for uid, _, alert, *_ in stored:
                if uid not in known:
                    self.writer.put(Notice(uid, "closed", alert.ending(self._time), self.outputs))
            for uid, _, alert, *_ in self._open.values():
                self.writer.put(Notice(uid, "changed", alert))

    def _left_open(self) -> list[Notice]:
        with suppress(UserError), reading(self._custody.limits.path) as db:
            return list(_stored_as_open(db))
        return []


@contextmanager
def storing(limits: StoreConfig, command: str, time: int, announce: Announce) -> Iterator[Store]:
    """On leaving, all that was put is committed, or else that is an error."""
    with closing(Custody(limits, command, time)) as custody:
        store = Store(custody, time, announce)
        store.writer.start()
        with closing(store.writer):
            yield store
    if store.writer.failure:
        raise UserError(
            f"cannot use the database {limits.path}: {store.writer.failure}. "
            f"{len(store.writer.backlog)} records were not stored."
        )


def _stored_as_open(db: Database) -> Iterator[Notice]:
    query = (
        "SELECT id, uid, kind, origin, area, started FROM alerts WHERE ended IS NULL ORDER BY id"
    )
    for number, uid, kind, origin, area, started in db.execute(query):
        with suppress(ValueError, TypeError, KeyError):  # a damaged row must not prevent the start
            findings = findings_of(db, number)
            alert = Alert(Kind(kind), origin, area, parse_iso(started), None, findings)
            yield Notice(uid, "changed", alert)


def _key(alert: Alert) -> tuple[Kind, str]:
    return alert.kind, alert.origin
