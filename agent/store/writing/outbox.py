"""What each output has still to deliver."""

import json
import sqlite3
from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path

from agent.store.database import connect
from agent.store.writing.records import Delivery, Message
from agent.store.writing.writer import Writer

MESSAGES_AT_ONCE = 200


class Outbox:
    """A message enters the table `outbox` with its alert, and leaves it once it is delivered."""

    def __init__(self, writer: Writer, output: str) -> None:
        self._writer, self._output = writer, output
        self.waiting = 0  # as of the last `messages`

    def messages(self) -> list[Message]:
        """The oldest that wait. Those that could not be stored come after those that were."""
        # Memory before the database, so that what is committed in between is seen twice, not never.
        unstored = [each for each in self._writer.unstored() if self._output in each.outputs]
        delivered = {
            note.message
            for _, note in self._writer.backlog.notes()
            if isinstance(note, Delivery) and note.output == self._output
        }
        stored, later = self._stored(len(delivered) + MESSAGES_AT_ONCE)
        for notice in () if later else unstored:
            stored.setdefault(notice.id, notice.message(None))
        messages = [message for key, message in stored.items() if key not in delivered]
        self.waiting = len(messages) + later
        return messages

    def delivered(self, message: Message) -> None:
        self._writer.put(Delivery(self._output, message["id"]))
        self.waiting -= 1

    def _stored(self, most: int) -> tuple[dict[str, Message], int]:
        """And how many more there are. The writer reports a database that cannot be read."""
        path, own = self._writer.custody.limits.path, "FROM outbox WHERE output = ?"
        with suppress(sqlite3.Error), closing(connect(path, "ro")) as db:
            rows = db.execute(
                f"SELECT message, body {own} AND json_valid(body) ORDER BY id LIMIT {most}",
                [self._output],
            )
            stored = {key: json.loads(body) for key, body in rows}
            (count,) = db.execute(f"SELECT count(*) {own}", [self._output]).fetchone()
            return stored, max(count - most, 0)
        return {}, 0


def stranded(path: Path, outputs: Collection[str]) -> dict[str, int]:
    """How many messages wait for each output but these."""
    with suppress(sqlite3.Error), closing(connect(path, "ro", patience=0)) as db:
        counts = db.execute("SELECT output, count(*) FROM outbox GROUP BY output")
        return {output: count for output, count in counts if output not in outputs}
    return {}
