"""What the agent writes to the disk, with its database at the limit and old scans going."""

from collections.abc import Iterator
from contextlib import closing
from itertools import count
from pathlib import Path

import numpy as np

from agent.config.store import StoreConfig
from agent.detection.verdicts import Detector, Verdict
from agent.scans import Block, qualify
from agent.sizes import format_size
from agent.store.files import size_on_disk
from agent.store.writing.custody import Custody
from agent.store.writing.records import Scanned
from agent.store.writing.retention import log_room, step_bytes
from agent.store.writing.writer import COMMIT_EVERY_SECONDS
from agent.times import SECOND
from benchmarks.table import Setup, Table

TAGS_IN_AREA = 100
HOURS = 6
LIMIT = "64MB"  # the least with which the log and each step are as large as by default


def tables(setup: Setup) -> Iterator[Table]:
    header = ("Tags, each second", "Stored a day", "Days in 1 GB", "Written to the disk a day")
    yield Table("Flash", header, (_row(setup.work / f"{n}.db", n) for n in (100, 1000)))


def _row(path: Path, tags: int) -> tuple[str, ...]:
    limits = StoreConfig.model_validate({"path": path, "max_size": LIMIT})
    commits = _commits(tags // TAGS_IN_AREA)
    with closing(Custody(limits, "run", 0)) as custody:
        custody.open()

        def record(hours: float) -> None:
            for _ in range(round(hours * 3600 / COMMIT_EVERY_SECONDS)):
                custody.commit(next(commits), [])
                while custody.tidy():
                    pass

        record(1)
        before = size_on_disk(path)
        record(2)
        stored = (size_on_disk(path) - before) * 12
        record(24 * limits.max_size / stored)
        before = _written()
        record(HOURS)
        written = (_written() - before) * 24 / HOURS
    room = 10**9 - log_room(limits) - step_bytes(limits)
    return f"{tags:,}", format_size(stored), f"{room / stored:.1f}", format_size(written)


def _commits(areas: int) -> Iterator[list[Scanned]]:
    """Seven tags in ten are noisy float32 values, and the others bits."""
    rng, names = np.random.default_rng(0), tuple(map(str, range(TAGS_IN_AREA)))
    levels = rng.uniform(1, 1000, TAGS_IN_AREA)

    def scan(area: int, second: int) -> Scanned:
        values = rng.normal(levels, levels / 100).astype(np.float32).astype(float)[None]
        values[0, 70:] = (second + levels[70:]) // 60 % 2
        time = 1_800_000_000 * SECOND + second * SECOND
        block = Block(names, frozenset(), np.array([time]), values, qualify(values))
        verdicts = [Verdict(0, time, Detector.SENSOR, rng.random())]
        return Scanned(f"area {area}", block, second * SECOND, verdicts)

    for start in count(0, COMMIT_EVERY_SECONDS):
        seconds = range(start, start + COMMIT_EVERY_SECONDS)
        yield [scan(area, second) for second in seconds for area in range(areas)]


def _written() -> int:
    """As the kernel counts it: in whole pages, without the file system's own journal."""
    counts = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return int(counts["write_bytes"])
