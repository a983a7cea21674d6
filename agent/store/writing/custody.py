"""The database in the hands of its one writer. After any failure, the next call tries afresh."""

import sqlite3
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import BinaryIO

import structlog
from sqlite_utils import Database

from agent.config.store import StoreConfig
from agent.store.database import (
    connect,
    error_code,
    insert,
    is_damage,
    open_for_writing,
    stamp,
    transaction,
)
from agent.store.lock import lock
from agent.store.writing.batch import BatchWriter
from agent.store.writing.damage import Inspection, rescue, salvage, set_aside
from agent.store.writing.notices import Written
from agent.store.writing.records import Note, Scanned, is_news
from agent.store.writing.retention import Retention

HISTORY_ROWS = 10_000  # of runs, and of changes

log = structlog.get_logger()


class NoRoomError(OSError):
    """Scans must wait, but an alert may still fit."""


class Custody:
    def __init__(self, limits: StoreConfig, command: str, time: int) -> None:
        self.limits = limits
        self.dropped = Counter(scans=0, notices=0, messages=0)
        self.set_aside: Path | None = None
        self._path = limits.path
        self._run: dict[str, str] | None = {"started": stamp(time), "command": command}
        self._lock: BinaryIO | None = None
        self._opened: ExitStack | None = None
        self._unsalvaged: sqlite3.Connection | None = None
        self.retention: Retention | None = None

    def open(self) -> bool:
        """Returns whether it had to be opened."""
        self._lock = self._lock or lock(self._path)
        if self._opened and self._inspection.found_damage:
            self._give_up_on_file("it fails SQLite's check")
        elif self._opened and not (self._path.exists() and self._path.stat().st_ino == self._inode):
            log.warning("the database was moved or deleted; going on in a new one")
            self._unsalvaged, lost = rescue(self.db)
            self.dropped["messages"] += lost
            self._let_go()
        if self._opened:
            return False
        try:
            self._open()
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
            self._give_up_on_file(str(error))
            self._open()
        return True

    def commit(self, scans: Sequence[Scanned], notes: Sequence[Note]) -> dict[str, Written]:
        if scans and self.retention and self.retention.is_log_stuck():
            raise NoRoomError("another program keeps a query open, so the log has filled max_size")
        try:
            if self.retention:
                self.retention.put_off_checkpoints(any(map(is_news, notes)))
            return self._batches.commit(scans, notes)
        except sqlite3.Error as error:
            if error_code(error) == sqlite3.SQLITE_FULL:
                raise NoRoomError(str(error)) from error
            raise

    def tidy(self) -> bool:
        """Returns whether there may be more to do."""
        if not self.retention or self.retention.limits != self.limits:
            self.retention = Retention(self.db, self.limits, self.dropped)
        return self.retention.step(self._batches.runtime)

    def recover(self, error: Exception) -> None:
        """On a full disk the connection is kept: readers need its files, and cannot make them."""
        if is_damage(error):
            with suppress(OSError):
                self._give_up_on_file(str(error))
        elif error_code(error) not in (0, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL):
            self._let_go()

    def close(self) -> None:
        self._let_go()
        if self._lock:
            self._lock.close()

    def _open(self) -> None:
        with ExitStack() as opened:
            db = opened.enter_context(closing(open_for_writing(self._path)))
            self._begin(db)
            self._inode = self._path.stat().st_ino
            self.db, self._batches, self.retention = db, BatchWriter(db), None
            self._inspection = opened.enter_context(closing(Inspection(self._path)))
            self._opened = opened.pop_all()

    def _begin(self, db: Database) -> None:
        if old := self._unsalvaged:
            self._unsalvaged = None
            with suppress(sqlite3.Error), closing(old):
                if not db.table("runs").count:  # and not a backup that was put in its place
                    log.info("saved from the old file", alerts=salvage(old, db))
        if self._run:
            with transaction(db):
                insert(db, "runs", self._run)
                for table in ("runs", "changes"):
                    oldest = f"(SELECT max(id) - {HISTORY_ROWS} FROM {table})"
                    db.execute(f"DELETE FROM {table} WHERE id <= {oldest}")
            self._run = None

    def _give_up_on_file(self, cause: str) -> None:
        self._let_go()
        self.set_aside = set_aside(self._path)
        with suppress(sqlite3.Error):
            self._unsalvaged = connect(self.set_aside, "ro")
        log.error("the database is damaged, and set aside", to=str(self.set_aside), cause=cause)

    def _let_go(self) -> None:
        opened, self._opened = self._opened, None
        if opened:
            opened.close()
