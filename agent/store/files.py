"""The files that belong to a database."""

from contextlib import suppress
from pathlib import Path

SUFFIXES = ("-wal", "-shm", "")  # the database last, as a log must never meet another's


def beside(path: Path, suffix: str) -> Path:
    """Links are followed, as SQLite follows them."""
    return Path(f"{path.resolve()}{suffix}")


def size_on_disk(path: Path) -> int:
    size = 0
    for suffix in SUFFIXES:
        with suppress(OSError):
            size += beside(path, suffix).stat().st_size
    return size
