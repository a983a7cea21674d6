"""From scans to what the sensors are predicted from. Training and scoring share this."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from agent.detection.layout import Layout, TagKind
from agent.detection.steps import StepStream
from agent.scans import Block, Flags, Floats, among

LARGEST_VALUE = 1e30  # keeps every product finite
MOST_MISSING = 0.25  # of the tags, for a scan to be scored
TREND_WEIGHT = 0.3


class Inputs(NamedTuple):
    """The sensors are the first columns of each array. What is not known is NaN."""

    observed: Floats  # every scan
    usable: Flags
    sensors: Floats  # the usable scans only, as are the regressors
    regressors: Floats


class InputStream:
    def __init__(self, layout: Layout, muted: Collection[str] = ()) -> None:
        """A muted sensor is taken as missing, so that it cannot put its neighbours off."""
        discrete = [tag for tag in layout.tags if tag.kind is TagKind.DISCRETE]
        self.tags = layout.sensors + [tag.name for tag in discrete]
        self._steps = StepStream(layout, self.tags)
        self._sensors = len(layout.sensors)
        self._muted = [column for column, tag in enumerate(layout.sensors) if tag in muted]
        self.counters, self._drifting, self.levels = (
            np.flatnonzero(among(layout.sensors, layout.names(*kinds)))
            for kinds in ([TagKind.COUNTER], [TagKind.DRIFTING], [TagKind.ANALOG, TagKind.CONSTANT])
        )
        self._trend = np.full(len(self._drifting), np.nan)
        # A state word's number is no quantity, so each state past the first is a column.
        states = [(tag.name, state) for tag in discrete for state in tag.states[1:]]
        self._state_columns = np.array([self.tags.index(name) for name, _ in states], int)
        self._states = np.array([state for _, state in states])

    def feed(self, block: Block) -> Inputs:
        """The regressors are the sensors, the `levels` among them a scan ago, and the states."""
        series, _, gaps = self._steps.feed(block)
        series = np.minimum(np.maximum(series, -LARGEST_VALUE), LARGEST_VALUE)
        if self._muted:
            series[:, self._muted] = np.nan
        now, before = series[1:], series[:-1]
        usable = ~gaps
        if np.count_nonzero(missing := np.isnan(now + before)):
            usable &= missing.sum(axis=1) - len(self._muted) <= MOST_MISSING * len(self.tags)

        # The level of a counter or a drifting tag never repeats, but its movement does.
        present = now[:, : self._sensors].copy()
        if self.counters.size:
            steps = now[:, self.counters] - before[:, self.counters]
            present[:, self.counters] = np.maximum(steps, 0)  # a reset is a step of nothing
        if self._drifting.size:
            present[:, self._drifting] = self._off_trend(now[:, self._drifting], gaps)
        words = series.take(self._state_columns, axis=1)
        in_state = np.where(np.isnan(words), words, words == self._states)
        parts = (present, before.take(self.levels, axis=1), in_state[1:], in_state[:-1])
        regressors = np.concatenate(parts, axis=1).compress(usable, axis=0)
        return Inputs(now, usable, now[:, : self._sensors].compress(usable, axis=0), regressors)

    def _off_trend(self, values: Floats, gaps: Flags) -> Floats:
        offsets = np.empty_like(values)
        for row, gap in enumerate(gaps):
            offsets[row] = np.nan if gap else values[row] - self._trend
            moved = values[row] - (1 - TREND_WEIGHT) * offsets[row]
            self._trend = np.where(np.isnan(moved), values[row], moved)
        return offsets
