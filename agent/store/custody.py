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
from agent.store.batch import BatchWriter
from agent.store.damage import Inspection, error_code, is_damage, salvage, set_aside
from agent.store.database import insert, open_for_writing, stamp
from agent.store.lock import lock
from agent.store.records import Note, Scanned
from agent.store.retention import Retention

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
        self._unsalvaged: Path | None = None
        self.retention: Retention | None = None

    def open(self) -> bool:
        """Returns whether it had to be opened."""
        self._lock = self._lock or lock(self._path)
        if self._opened and self._inspection.found_damage:
            self._give_up_on_file("it fails SQLite's check")
        elif self._opened and not (self._path.exists() and self._path.stat().st_ino == self._inode):
            log.warning("the database was moved or deleted", path=str(self._path))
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

    def commit(self, scans: Sequence[Scanned], notes: Sequence[Note]) -> dict[str, int]:
        if scans and self.retention and self.retention.is_log_stuck():
            raise NoRoomError("another program keeps a query open, so the log has filled max_size")
        try:
            return self._batches.commit(scans, notes)
        except sqlite3.Error as error:
            if error_code(error) == sqlite3.SQLITE_FULL:
                raise NoRoomError(str(error)) from error
            raise

    def tidy(self) -> bool:
        """Returns whether there may be more to do."""
        if not self.retention or self.retention.limits != self.limits:
            self.retention = Retention(self._db, self.limits, self.dropped)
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
            self._db, self._batches, self.retention = db, BatchWriter(db), None
            self._inspection = opened.enter_context(closing(Inspection(self._path)))
            self._opened = opened.pop_all()

    def _begin(self, db: Database) -> None:
        if self._unsalvaged:
            with suppress(sqlite3.Error):
                log.info("saved from the damaged file", alerts=salvage(self._unsalvaged, db))
            self._unsalvaged = None
        if self._run:
            with db.atomic():
                insert(db, "runs", self._run)
                for table in ("runs", "changes"):
                    oldest = f"(SELECT max(id) - {HISTORY_ROWS} FROM {table})"
                    db.execute(f"DELETE FROM {table} WHERE id <= {oldest}")
            self._run = None

    def _give_up_on_file(self, cause: str) -> None:
        self._let_go()
        self.set_aside = self._unsalvaged = set_aside(self._path)
        log.error("the database is damaged, and set aside", to=str(self.set_aside), cause=cause)

    def _let_go(self) -> None:
        opened, self._opened = self._opened, None
        if opened:
            opened.close()
