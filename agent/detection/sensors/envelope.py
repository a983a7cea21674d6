"""What a prediction from the scan before follows too willingly: a value that jumps and stays,
or creeps out of its range."""

from typing import NamedTuple

import numpy as np

from agent.detection.sensors.inputs import Inputs
from agent.detection.sensors.model import TagLimits
from agent.scans import Floats

PAST = 4  # two scans before a jump, its own, and the one that confirms it


class Excursions(NamedTuple):
    """A row for each usable scan, and a column for each sensor. A limit is at 1."""

    jumped: Floats
    outside: Floats
    origin: Floats  # the value that a jump left


class Envelope:
    def __init__(self, limits: TagLimits) -> None:
        self._limits = limits
        self._past = np.full((PAST, len(limits.jump)), np.nan)

    def feed(self, inputs: Inputs) -> Excursions:
        """A jump is from two scans to the next two, so that neither side of a spike is one. It
        shows for two scans, which is what an alert takes to open."""
        usable, values = inputs.usable, inputs.sensors
        series = np.full((PAST + len(usable), values.shape[1]), np.nan)
        series[:PAST], series[PAST:][usable] = self._past, values
        self._past = series[-PAST:]
        low, high = np.minimum(series[1:], series[:-1]), np.maximum(series[1:], series[:-1])
        jumps = np.maximum(low[2:] - high[:-2], low[:-2] - high[2:])
        jumped = np.fmax(np.fmax(jumps[1:], jumps[:-1]), 0) / self._limits.jump
        (least, most), (below, above) = self._limits.seen, self._limits.room
        outside = np.fmax(np.fmax((least - values) / below, (values - most) / above), 0)
        return Excursions(jumped[usable], outside, series[1:-3][usable])
