"""Choosing which scans of a recording count."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from agent.scans import Block
from agent.times import END_OF_TIME

ALWAYS = -END_OF_TIME, END_OF_TIME

Period = tuple[int, int]  # both ends included


@dataclass
class Selection:
    within: Period = ALWAYS
    without: tuple[Period, ...] = ()
    left_out: int = 0  # scans, so far

    def of(self, blocks: Iterable[Block]) -> Iterator[Block]:
        starts, ends = np.array([(ALWAYS[0], ALWAYS[0]), *sorted(self.without)]).T
        ends = np.maximum.accumulate(ends)
        for block in blocks:
            times = block.times
            kept = (self.within[0] <= times) & (times <= self.within[1])
            kept &= times > ends[starts.searchsorted(times, "right") - 1]
            self.left_out += int((~kept).sum())
            yield from block.where(kept)
