"""Scans as they travel from sources and recordings to detection and the store."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import accumulate, groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agent.errors import listing

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Qualities = NDArray[np.uint8]

SCANS_AT_ONCE = 1_024  # in a block of a recording

LOST = "?"
"""An entry that stands where an unknown number of events is missing: in an event log, or among
the states that a discrete tag passed through."""


class Quality(IntEnum):
    GOOD = 0
    BAD = 1  # the controller answered, but not with a usable value
    STALE = 2  # the last answer is too old
    DOWN = 3  # there is no connection


_WHY_NOT_GOOD = {
    Quality.BAD: "bad quality",
    Quality.STALE: "the source is late",
    Quality.DOWN: "the source is down",
}


class Entry(NamedTuple):
    """An event of a log, or a state that a discrete tag passed through before this scan's."""

    row: int
    tag: str
    value: str


INTERRUPTION = Entry(0, "", LOST)
"""A controller may have restarted since the scan before, so this one need not follow from it."""


@dataclass(frozen=True)
class Block:
    """Consecutive scans of the same tags.

    A value is NaN exactly where its quality is not good. An event log has no value of its own:
    its column holds 0, and its events are among the entries, which are in row order.
    """

    tags: tuple[str, ...]
    logs: frozenset[str]
    times: Integers
    values: Floats
    quality: Qualities
    entries: tuple[Entry, ...] = ()

    def __len__(self) -> int:
        return len(self.times)

    def columns(self, tags: Sequence[str]) -> Floats:
        return self.values[:, [self.tags.index(tag) for tag in tags]]

    def rows(self, start: int, stop: int) -> "Block":
        first, last = (bisect_left(self.entries, (row,)) for row in (start, stop))
        entries = (entry._replace(row=entry.row - start) for entry in self.entries[first:last])
        cut = slice(start, stop)
        return Block(
            self.tags, self.logs, self.times[cut], self.values[cut], self.quality[cut], (*entries,)
        )

    def only(self, wants: Callable[[str], bool]) -> "Block":
        columns = [column for column, tag in enumerate(self.tags) if wants(tag)]
        if len(columns) == len(self.tags):
            return self
        tags = tuple(self.tags[column] for column in columns)
        entries = tuple(entry for entry in self.entries if entry.tag in (*tags, INTERRUPTION.tag))
        values, quality = self.values[:, columns], self.quality[:, columns]
        return Block(tags, self.logs & {*tags}, self.times, values, quality, entries)

    def where(self, kept: Flags) -> Iterator["Block"]:
        """Each stretch of the rows that are kept."""
        edges = np.flatnonzero(np.diff(kept, prepend=False, append=False)).tolist()
        return map(self.rows, edges[::2], edges[1::2])

    def bad_counts(self) -> dict[str, int]:
        """For each tag, the scans in which it has no good value."""
        return dict(zip(self.tags, np.count_nonzero(self.quality, axis=0).tolist(), strict=True))

    def why_missing(self, row: int, tags: Collection[str]) -> str | None:
        """Which of the tags have no good value in a scan, and why."""
        bad = [c for c in self.quality[row].nonzero()[0].tolist() if self.tags[c] in tags]
        if not bad:
            return None
        why = _WHY_NOT_GOOD[self.quality[row, bad].max()]
        return f"no good value for {listing(self.tags[column] for column in bad)}: {why}"

    def split(self, size: int) -> Iterator["Block"]:
        for start in range(0, len(self), size):
            yield self.rows(start, start + size)


def join(blocks: Sequence[Block]) -> Block:
    """One block from several with the same tags."""
    if len(blocks) == 1:
        return blocks[0]
    starts = accumulate(map(len, blocks), initial=0)
    return Block(
        blocks[0].tags,
        blocks[0].logs,
        np.concatenate([block.times for block in blocks]),
        np.concatenate([block.values for block in blocks]),
        np.concatenate([block.quality for block in blocks]),
        tuple(
            entry._replace(row=entry.row + start)
            for block, start in zip(blocks, starts, strict=False)
            for entry in block.entries
        ),
    )


def rejoin(blocks: Iterable[Block], size: int = SCANS_AT_ONCE) -> Iterator[Block]:
    """Blocks of about this size, as far as their tags are the same."""
    for _, alike in groupby(blocks, lambda block: (block.tags, block.logs)):
        waiting, count = [], 0
        for block in alike:
            waiting.append(block)
            if (count := count + len(block)) >= size:
                yield from join(waiting).split(2 * size)
                waiting, count = [], 0
        if waiting:
            yield join(waiting)


def among(tags: Iterable[str], chosen: Iterable[str]) -> Flags:
    """np.isin would load numpy.ma, which is a megabyte."""
    return np.fromiter(map(set(chosen).__contains__, tags), bool)


def qualify(values: Floats) -> Qualities:
    """Give each value its quality. An infinite one is bad, and becomes NaN in place."""
    bad = ~np.isfinite(values)
    values[bad] = np.nan
    return bad.astype(np.uint8)


def number_text(value: float) -> str:
    """A value without false digits: 1 and not 1.0, 0.1 and not 0.10000000149."""
    if value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    single = np.float32(value) if abs(value) < 1e38 else None
    return str(single) if single is not None and float(single) == value else f"{value:.15g}"


def usual_interval(blocks: Sequence[Block]) -> int:
    """The median time between scans, or 0 where no time passes."""
    steps = np.concatenate([np.diff(block.times) for block in blocks])
    return int(np.median(steps[steps > 0])) if (steps > 0).any() else 0
