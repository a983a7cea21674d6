"""Keeping other agents from a database. The lock ends with the process, however that ends."""

import fcntl
import os
import time
from pathlib import Path
from typing import BinaryIO

from agent.errors import UserError
from agent.store.files import beside


def lock(path: Path) -> BinaryIO:
    """Until the result is closed."""
    if not path.parent.is_dir():
        raise UserError(f"cannot make the database {path}: its folder does not exist")
    # Not opened for writing, so that it works on a disk that has become read-only.
    file = os.fdopen(os.open(beside(path, ".lock"), os.O_RDONLY | os.O_CREAT, 0o666), "rb")
    for pause in (0, 0.1):  # `is_locked` takes it for an instant
        time.sleep(pause)
        if _takes(file, fcntl.LOCK_EX):
            return file
    file.close()
    raise UserError(f"another agent is writing to {path}. Stop it first.")


def is_locked(path: Path) -> bool:
    if not beside(path, ".lock").exists():
        return False
    with beside(path, ".lock").open("rb") as file:
        return not _takes(file, fcntl.LOCK_SH)


def _takes(file: BinaryIO, kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
