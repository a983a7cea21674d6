"""Writing to the database from a thread, so that slow flash never delays a scan."""

import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

import structlog

from agent.errors import UserError, explain
from agent.store.writing.backlog import Backlog, Batch
from agent.store.writing.custody import Custody, NoRoomError
from agent.store.writing.notices import Written
from agent.store.writing.records import Change, Delivery, Notice, Record, is_news
from agent.store.writing.retention import step_bytes

COMMIT_EVERY_SECONDS = 2
STALL_SECONDS = 5
GIVE_WAY_SECONDS = 0.005

log = structlog.get_logger()


class Writer:
    """Commits scans in batches, and an alert's opening or closing at once.

    Each of those is announced once: with its id when it is durable, or with None when it cannot be.
    `review` is called before each turn, and told whether the database had to be opened anew.
    """

    def __init__(
        self,
        custody: Custody,
        announce: Callable[[Notice, Written | None], None],
        review: Callable[[bool], None],
    ) -> None:
        self.backlog = Backlog(custody.dropped)
        self.failure: str | None = None
        self.custody = custody
        self._announce, self._review = announce, review
        self._unstored: set[str] = set()
        self._announcing = threading.Lock()
        self._wake = threading.Event()
        self._committed = threading.Event()
        self._stopping = False
        self._dropped: Counter[str] = Counter()  # and reported
        self._turned = time.monotonic()
        self._thread = threading.Thread(target=self._work, name="writer")
        try:
            custody.open()
        except (sqlite3.Error, OSError) as error:
            self._fail(error)

    def start(self) -> None:
        self._thread.start()

    def put(self, record: Record) -> None:
        self.backlog.put(record)
        # A delivery that is not written down is repeated after a crash.
        is_due = isinstance(record, Change | Delivery) or self._is_long()
        if is_news(record) or (is_due and not self.failure):
            self._wake.set()

    def give_way(self) -> bool:
        """Pause while an alert is committed, which takes twice as long beside a busy thread.
        Returns whether there was one."""
        self._committed.clear()
        if is_committing := not self.failure and self._has_news():
            self._committed.wait(GIVE_WAY_SECONDS)
        return is_committing

    def unstored(self) -> list[Notice]:
        """What was announced, and still waits for the database."""
        notes = (note for _, note in self.backlog.notes())
        return [note for note in notes if isinstance(note, Notice) and note.id in self._unstored]

    def watch(self) -> float:
        """Seconds since the writer last turned. A disk that hangs must not hold alerts back."""
        if not self._thread.is_alive():
            raise RuntimeError("the database's writer has died")
        if (still := time.monotonic() - self._turned) > STALL_SECONDS:
            self._report("the disk does not answer")
        return still

    def close(self) -> None:
        """After one more try to commit all that was put."""
        self._stopping = True
        self._wake.set()
        if self._thread.is_alive():
            self._thread.join()

    def _work(self) -> None:
        is_last = False
        while not is_last:
            self._wake.wait(self._turned + COMMIT_EVERY_SECONDS - time.monotonic())
            self._wake.clear()
            is_last = self._stopping
            try:
                self._turn()
            except (sqlite3.Error, OSError, UserError) as error:
                self._fail(error)

    def _turn(self) -> None:
        self._turned = time.monotonic()
        self._review(self.custody.open())
        if self._has_news() and not self._is_long():
            self._commit(self.backlog.take_news())  # by itself, as that is quicker
        self._commit(self.backlog.take(step_bytes(self.custody.limits)))
        while (self.custody.tidy() and not self._stopping) or self._is_behind():
            self._turned = time.monotonic()
            self._commit(self.backlog.take(step_bytes(self.custody.limits)))
        if self.failure:
            log.warning("the database is being written again")
        self.failure = None
        if dropped := self.custody.dropped - self._dropped:
            log.warning("dropped, for want of room", **dropped)
            self._dropped += dropped

    def _is_behind(self) -> bool:
        return self._has_news() or self._is_long() or (self._stopping and len(self.backlog) > 0)

    def _has_news(self) -> bool:
        return any(is_news(note) for _, note in self.backlog.notes())

    def _is_long(self) -> bool:
        return self.backlog.bytes > step_bytes(self.custody.limits)

    def _commit(self, batch: Batch) -> None:
        if not batch.scans and not batch.notes:
            return
        notes = [
            note._replace(is_announced=True)
            if isinstance(note, Notice) and note.id in self._unstored
            else note
            for _, note in batch.notes
        ]
        try:
            written = self.custody.commit([scanned for _, scanned in batch.scans], notes)
        except Exception:
            self.backlog.give_back(batch)
            raise
        with self._announcing:
            self.backlog.done(batch)
            for notice in (note for note in notes if isinstance(note, Notice)):
                if is_news(notice) and notice.id not in self._unstored:
                    self._announce(notice, written[notice.id])
                self._unstored.discard(notice.id)
        self._committed.set()

    def _fail(self, error: Exception) -> None:
        if isinstance(error, NoRoomError):
            with suppress(sqlite3.Error, OSError):
                self._commit(Batch([], self.backlog.notes()))
        self._report(explain(error))
        self.custody.recover(error)

    def _report(self, cause: str) -> None:
        with self._announcing:
            if not self.failure:
                log.error("cannot write to the database; monitoring goes on", cause=cause)
            self.failure = cause
            news = [n for _, n in self.backlog.notes() if isinstance(n, Notice) and is_news(n)]
            known, self._unstored = self._unstored, {notice.id for notice in news}
            for notice in news:
                if notice.id not in known:
                    self._announce(notice, None)
