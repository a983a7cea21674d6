"""What waits to be committed. It is bounded, and safe to share between threads."""

import threading
from collections import Counter, deque
from collections.abc import Hashable
from heapq import merge
from itertools import count
from typing import NamedTuple

from agent.store.writing.records import Note, Notice, Record, Scanned

MOST_BYTES = 32_000_000  # of scans
MOST_NOTES = 10_000
_BYTES_BESIDES_VALUES = 1_200  # of one scan's objects and its verdict's


class Batch(NamedTuple):
    scans: list[tuple[int, Scanned]]  # each with its place in the order of arrival
    notes: list[tuple[int, Note]]


class Backlog:
    """When it is full, the oldest goes. Scans never push an alert out."""

    def __init__(self, dropped: Counter[str]) -> None:
        self._lock = threading.Lock()
        self._places = count()
        self._scans: deque[tuple[int, Scanned]] = deque()
        self._notes: dict[Hashable, tuple[int, Note]] = {}
        self.bytes = 0
        self.dropped = dropped

    def __len__(self) -> int:
        return len(self._scans) + len(self._notes)

    def put(self, record: Record) -> None:
        with self._lock:
            if isinstance(record, Scanned):
                self._scans.append((next(self._places), record))
                self.bytes += _weight(record)
                while self.bytes > MOST_BYTES:
                    self.dropped["scans"] += len(self._pop_scan()[1].block)
            else:
                # Only the last change of an alert counts.
                self._notes.pop(_key(record), None)
                self._notes[_key(record)] = next(self._places), record
                if len(self._notes) > MOST_NOTES:
                    del self._notes[next(iter(self._notes))]
                    self.dropped["notices"] += 1

    def notes(self) -> list[tuple[int, Note]]:
        with self._lock:
            return list(self._notes.values())

    def take(self, most_bytes: int) -> Batch:
        """The oldest scans, and the notes among them. Those stay in sight until `done`."""
        with self._lock:
            scans, left = [], self.bytes - most_bytes
            while self._scans and self.bytes > left:
                scans.append(self._pop_scan())
            end = self._scans[0][0] if self._scans else float("inf")
            return Batch(scans, [placed for placed in self._notes.values() if placed[0] < end])

    def take_news(self) -> Batch:
        """Every note, but only the scans of the areas that the alerts are in."""
        with self._lock:
            notes = list(self._notes.values())
            areas = {note.alert.area for _, note in notes if isinstance(note, Notice)}
            scans = [placed for placed in self._scans if placed[1].area in areas]
            self._scans = deque(placed for placed in self._scans if placed[1].area not in areas)
            self.bytes -= sum(_weight(scanned) for _, scanned in scans)
            return Batch(scans, notes)

    def done(self, batch: Batch) -> None:
        with self._lock:
            for place, note in batch.notes:
                if self._notes.get(_key(note), (None,))[0] == place:
                    del self._notes[_key(note)]

    def give_back(self, batch: Batch) -> None:
        with self._lock:
            self._scans = deque(merge(batch.scans, self._scans))
            self.bytes += sum(_weight(scanned) for _, scanned in batch.scans)

    def _pop_scan(self) -> tuple[int, Scanned]:
        placed = self._scans.popleft()
        self.bytes -= _weight(placed[1])
        return placed


def _weight(scanned: Scanned) -> int:
    return scanned.block.values.nbytes + scanned.block.quality.nbytes + _BYTES_BESIDES_VALUES


def _key(note: Note) -> Hashable:
    return note.id if isinstance(note, Notice) else note
