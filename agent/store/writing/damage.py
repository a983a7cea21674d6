"""Finding that a database is damaged, and saving what can be saved."""

import sqlite3
import threading
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

from sqlite_utils import Database

from agent.store.database import connect, insert, is_damage, transaction
from agent.store.files import SUFFIXES, beside
from agent.store.schema import migrations

SALVAGED = ("setups", "shelves", "alerts", "audit", "outbox", "changes")
MOST_SALVAGED = 10_000  # rows of each, so that it ends before the watchdog bites
MOST_RESCUED = 4_000  # as these pass through memory


class Inspection:
    """Reads every page, in the background, as a writer would meet an old one only much later."""

    def __init__(self, path: Path) -> None:
        self.found_damage = False
        self._thread = threading.Thread(target=self._inspect, args=[path], name="inspection")
        self._thread.start()

    def close(self) -> None:
        while self._thread.is_alive():
            with suppress(AttributeError, sqlite3.ProgrammingError):  # not open yet, or any more
                self._connection.interrupt()
            self._thread.join(0.05)

    def _inspect(self, path: Path) -> None:
        try:
            with closing(connect(path, "ro")) as self._connection:
                verdict = self._connection.execute("PRAGMA quick_check(1)").fetchall()
                self.found_damage = verdict != [("ok",)]
        except sqlite3.Error as error:
            self.found_damage = is_damage(error)


def set_aside(path: Path) -> Path:
    names = (beside(path, f".damaged-{number}") for number in count(1))
    aside = next(name for name in names if not name.exists())
    for suffix in SUFFIXES:
        with suppress(FileNotFoundError):
            beside(path, suffix).rename(beside(aside, suffix))
    return aside


def salvage(old: sqlite3.Connection, db: Database, most: int = MOST_SALVAGED // 2) -> int:
    """Copy the alerts that can still be read, and what belongs to them. Returns their number."""
    with transaction(db):
        for table in SALVAGED:
            names = list(db.table(table).columns_dict)
            columns = ", ".join(f'"{name}"' for name in names)
            for order in ("ASC", "DESC"):  # up to the damage, from either end
                query = f"SELECT {columns} FROM {table} ORDER BY id {order} LIMIT {most}"
                with suppress(sqlite3.Error, UnicodeError):
                    for row in old.execute(query):
                        insert(db, table, dict(zip(names, row, strict=True)), "OR IGNORE")
        db.execute(
            "DELETE FROM alerts"
            " WHERE NOT (json_valid(tags) AND json_valid(evidence) AND json_valid(findings))"
        )
        db.execute("DELETE FROM outbox WHERE NOT json_valid(body)")
        db.execute("UPDATE alerts SET block = NULL")
    return db.table("alerts").count


def rescue(deleted: Database) -> tuple[sqlite3.Connection, int]:
    """From a file that is still open, into memory. Also returns how many messages did not fit."""
    copy = Database(sqlite3.connect(":memory:", check_same_thread=False), execute_plugins=False)
    migrations.apply(copy)
    salvage(deleted.conn, copy, MOST_RESCUED // 2)
    with suppress(sqlite3.Error):
        return copy.conn, deleted.table("outbox").count - copy.table("outbox").count
    return copy.conn, 0
