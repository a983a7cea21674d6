"""Each scan beside the one before it, across the edges of blocks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agent.detection.layout import Layout
from agent.scans import LOST, Block, Flags, Floats, Integers, among
from agent.times import END_OF_TIME


class Steps(NamedTuple):
    series: Floats  # the scan before the block, and then the block's own
    elapsed: Integers  # negative for the very first scan, and after a restart or a step back
    gaps: Flags  # the scan does not directly follow the one before; the very first does not


class StepStream:
    def __init__(self, layout: Layout, tags: Sequence[str]) -> None:
        self._tags = tags
        self._longest_step = layout.longest_step
        booleans = [tag.name for tag in layout.tags if tag.boolean]
        self._other_true = np.where(among(tags, booleans), -1, np.nan)  # as some HMIs write it
        self._block_tags: tuple[str, ...] | None = None
        self._previous = np.full((1, len(tags)), np.nan)
        self._last_time = np.array([END_OF_TIME])  # a first scan is like one after a step back

    def feed(self, block: Block) -> Steps:
        if block.tags is not self._block_tags:
            places = {tag: place for place, tag in enumerate(block.tags)}
            self._columns = np.array([places[tag] for tag in self._tags], int)
            self._block_tags = block.tags
        now = block.values.take(self._columns, axis=1)
        now[now == self._other_true] = 1
        series = np.concatenate((self._previous, now))
        elapsed = block.times - np.concatenate((self._last_time, block.times[:-1]))
        for row, tag, value in block.entries:
            if value == LOST and tag not in block.logs:
                elapsed[row] = -1  # the controller came here by an unknown way, such as a restart
        self._previous, self._last_time = now[-1:], block.times[-1:]
        return Steps(series, elapsed, (elapsed < 0) | (elapsed > self._longest_step))
