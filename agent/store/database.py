"""Opening the database."""

import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

from sqlite_utils import Database

from agent.errors import UserError
from agent.store.schema import migrations
from agent.times import MILLISECOND, iso

PAGE = 4096
_SQLITE_HEADER = b"SQLite format 3\0"


class ForeignDatabaseError(UserError):
    """It is not this release's to use."""


def stamp(time: int) -> str:
    """A time as it is stored: always to the millisecond, so that texts sort as times do."""
    return iso(time - time % MILLISECOND)


def error_code(error: Exception) -> int:
    """SQLite's primary code, or 0."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def is_damage(error: Exception) -> bool:
    return error_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER


@contextmanager
def reading(path: Path, mode: Literal["ro", "rw"] = "ro") -> Iterator[Database]:
    """A database that exists. This is safe while the agent writes."""
    if not path.is_file():
        raise UserError(f"there is no database at {path}. `agent run` or `agent replay` makes one.")
    if not os.access(path, os.W_OK if mode == "rw" else os.R_OK):
        raise UserError(f"you may not {'change' if mode == 'rw' else 'read'} {path}. Use sudo.")
    with _explained(path), closing(connect(path, mode)) as connection:
        db = Database(connection, execute_plugins=False)
        _check_origin(db, path)
        if not migrations.applied(db):
            raise UserError(f"{path} is empty. `agent run` or `agent replay` fills it.")
        yield db


@contextmanager
def transaction(db: Database) -> Iterator[None]:
    """It takes the lock first: one that has read cannot wait for another writer, and fails."""
    db.conn.execute("BEGIN IMMEDIATE")
    with db.conn:
        yield


def open_for_writing(path: Path) -> Database:
    db = Database(connect(path, "rwc", patience=1), execute_plugins=False)
    try:
        _check_origin(db, path)
        if not db.table_names():
            db.execute(f"PRAGMA page_size = {PAGE}")
            db.execute("PRAGMA auto_vacuum = INCREMENTAL")  # so that a lower limit can shrink it
        db.enable_wal()
        db.execute("PRAGMA synchronous = FULL")  # a commit outlives a loss of power
        db.execute("PRAGMA cache_size = -500")  # KiB; what is appended is not read again
        db.execute("PRAGMA secure_delete = OFF")  # Debian's default writes each freed page again
        migrations.apply(db)
    except BaseException:
        db.close()
        raise
    return db


def insert(db: Database, table: str, row: Mapping[str, object], conflict: str = "") -> int:
    """Table.insert looks the schema up each time, which costs more than the row."""
    columns, marks = ", ".join(f'"{key}"' for key in row), ", ".join("?" * len(row))
    query = f"INSERT {conflict} INTO {table} ({columns}) VALUES ({marks})"
    return db.conn.execute(query, tuple(row.values())).lastrowid or 0


def connect(path: Path, mode: str, patience: float = 5) -> sqlite3.Connection:
    # The writer's connection is opened by the main thread and then handed over to its own.
    return sqlite3.connect(
        f"{path.resolve().as_uri()}?mode={mode}", patience, uri=True, check_same_thread=False
    )


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        mend = ". If it is the agent's, it is damaged, and the agent's next start sets it aside."
        raise UserError(
            f"cannot use the database {path}: {error}{mend * is_damage(error)}"
        ) from error


def _check_origin(db: Database, path: Path) -> None:
    applied = {migration.name for migration in migrations.applied(db)}
    if not applied and set(db.table_names()) - {migrations.migrations_table}:
        raise ForeignDatabaseError(
            f"{path} is a database of some other program. Choose another path."
        )
    with closing(Database(memory=True, execute_plugins=False)) as empty:
        known = {migration.name for migration in migrations.pending(empty)}
    if applied - known:
        raise ForeignDatabaseError(f"{path} was written by a newer release. Upgrade the agent.")
