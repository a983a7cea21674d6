"""Keeping the database within its limits, a small step at a time."""

import shutil
from collections import Counter

from sqlite_utils import Database

from agent.config.store import StoreConfig
from agent.store.database import PAGE, transaction
from agent.store.files import beside
from agent.times import END_OF_TIME, SECOND

FRESH = 600 * SECOND  # such scans outlast old evidence, as the next alert will need them
LEAST_ON_A_FULL_DISK = 4_000_000
_VERDICT_BYTES = 60

_OLDEST_BLOCKS = f"""
    SELECT id, runtime, evidence, first_verdict, first_verdict + verdicts,
        length(arrays) + length(entries) + {_VERDICT_BYTES} * verdicts
    FROM blocks WHERE id > ? AND id < (SELECT max(id) FROM blocks) ORDER BY id LIMIT 2000
"""
_OLDEST_ALERTS = """
    SELECT id FROM (SELECT id, runtime FROM alerts WHERE ended IS NOT NULL ORDER BY id LIMIT 100)
    WHERE runtime < ?
"""


def log_room(limits: StoreConfig) -> int:
    """The part of `max_size` that is left to the write-ahead log."""
    return min(limits.max_size // 4, 16_000_000)


def step_bytes(limits: StoreConfig) -> int:
    """The most that one transaction adds or deletes."""
    return log_room(limits) // 4


class Retention:
    """Up to the block in the table `sweep`, only evidence is left."""

    def __init__(self, db: Database, limits: StoreConfig, dropped: Counter[str]) -> None:
        self._db, self._path, self.limits = db, limits.path, limits
        self._dropped = dropped
        self._next_by_age = 0
        self.is_disk_short = False
        self.put_off_checkpoints(False)
        db.execute(f"PRAGMA journal_size_limit = {log_room(limits) // 2}")

    def put_off_checkpoints(self, is_hurried: bool) -> None:
        """The commit that fills the log also copies it back, which an alert should not wait for."""
        pages = step_bytes(self.limits) // PAGE
        self._db.execute(f"PRAGMA wal_autocheckpoint = {pages + is_hurried * pages // 2}")

    def step(self, runtime: int) -> bool:
        """Returns whether there may be more to do."""
        pages, free_pages = map(self._pragma, ("page_count", "freelist_count"))
        size, used, step = pages * PAGE, (pages - free_pages) * PAGE, step_bytes(self.limits)
        allowed = self.limits.max_size - log_room(self.limits)
        # On a disk that fills up, the file stops growing and its pages are used again.
        spare = shutil.disk_usage(self._path).free - 2 * log_room(self.limits)
        on_disk = max(size + max(spare, 0) - step, LEAST_ON_A_FULL_DISK)
        self.is_disk_short = spare < step and size < allowed - step
        with transaction(self._db):
            if used > min(allowed - step, on_disk) and self._free_scans(runtime):
                return True
            if used > allowed - step and self._delete_alerts(END_OF_TIME):
                return True
            if size > allowed and free_pages:
                for _ in range(min(free_pages, step // PAGE // 4)):
                    self._db.execute("PRAGMA incremental_vacuum(1)").fetchall()
                return True
            return self._expire(runtime)

    def is_log_stuck(self) -> bool:
        """A reader that never ends keeps the log from being recycled, until it fills the limit."""
        log = beside(self._path, "-wal").stat().st_size
        size = self._pragma("page_count") * PAGE
        if log <= log_room(self.limits) // 2 or log + size <= self.limits.max_size:
            return False
        return bool(self._pragma("wal_checkpoint(TRUNCATE)"))

    def _free_scans(self, runtime: int) -> bool:
        return (
            self._delete_blocks(runtime - FRESH, with_evidence=False)
            or self._delete_blocks(runtime - FRESH, with_evidence=True)
            or self._delete_blocks(END_OF_TIME, with_evidence=False)
            or self._delete_blocks(END_OF_TIME, with_evidence=True)
        )

    def _expire(self, runtime: int) -> bool:
        if runtime < self._next_by_age:
            return False
        scans = self.limits.keep_scans
        evidence = max(scans, self.limits.keep_evidence)
        if (
            self._delete_blocks(runtime - scans, with_evidence=False)
            or self._delete_blocks(runtime - evidence, with_evidence=True)
            or self._delete_alerts(runtime - max(evidence, self.limits.keep_alerts))
        ):
            return True
        self._next_by_age = runtime + min(scans // 10, FRESH)
        return False

    def _delete_blocks(self, before: int, with_evidence: bool) -> bool:
        (swept,) = self._db.execute("SELECT block FROM sweep").fetchone()
        doomed, last, freed = [], 0, 0
        rows = self._db.execute(_OLDEST_BLOCKS, [0 if with_evidence else swept])
        for block, runtime, is_evidence, *verdicts, size in rows:
            if runtime >= before or freed > step_bytes(self.limits) // 4:
                break
            last = block
            if with_evidence or not is_evidence:
                doomed.append((block, verdicts))
                freed += size
        rows.close()
        for block, verdicts in doomed:
            self._db.execute("DELETE FROM blocks WHERE id = ?", [block])
            self._db.execute("DELETE FROM verdicts WHERE id >= ? AND id < ?", verdicts)
        if last > swept:
            self._db.execute("UPDATE sweep SET block = ?", [last])
        return bool(last)

    def _delete_alerts(self, before: int) -> bool:
        doomed = ",".join(str(alert) for (alert,) in self._db.execute(_OLDEST_ALERTS, [before]))
        if doomed:
            unsent = self._db.execute(f"DELETE FROM outbox WHERE alert IN ({doomed})")
            self._dropped["messages"] += unsent.rowcount
            self._db.execute(f"DELETE FROM audit WHERE alert IN ({doomed})")
            self._db.execute(f"DELETE FROM alerts WHERE id IN ({doomed})")
        return bool(doomed)

    def _pragma(self, name: str) -> int:
        return int(self._db.execute(f"PRAGMA {name}").fetchone()[0])
