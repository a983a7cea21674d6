"""The running agent answers on a socket beside its database, which works on a full disk too."""

import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agent.status import Status

PATIENCE_SECONDS = 5


def ask(database: Path) -> Status:
    with socket.socket(socket.AF_UNIX) as client, _address(database) as address:
        client.settimeout(PATIENCE_SECONDS)
        client.connect(address)
        with client.makefile("rb") as answer:
            if not (text := answer.read()):
                raise ConnectionError("it is stopping")
    status: Status = json.loads(text)
    return status


@contextmanager
def listening(database: Path) -> Iterator[socket.socket]:
    """For whoever may read the database. Only the holder of its lock may call this."""
    with socket.socket(socket.AF_UNIX) as server, _address(database) as address:
        Path(address).unlink(missing_ok=True)
        server.bind(address)
        try:
            readers = (database.stat().st_mode if database.exists() else 0o400) & 0o444
            Path(address).chmod(readers | readers >> 1)
            yield server
        finally:
            Path(address).unlink(missing_ok=True)


@contextmanager
def _address(database: Path) -> Iterator[str]:
    """By way of its folder's descriptor, as a socket's path may have only 107 bytes."""
    database = database.resolve()
    folder = os.open(database.parent, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{database.name}.sock"
    finally:
        os.close(folder)
