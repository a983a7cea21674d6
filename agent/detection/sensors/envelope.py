"""What a prediction from the scan before follows too willingly: a value that jumps and stays,
or creeps out of its range."""

from typing import NamedTuple

import numpy as np

from agent.detection.sensors.inputs import Inputs
from agent.detection.sensors.model import TagLimits
from agent.scans import Flags, Floats

PAST = 4  # two scans before a jump, its own, and the one that confirms it


class Excursions(NamedTuple):
    """A row for each usable scan, and a column for each sensor. A limit is at 1."""

    jumped: Floats
    outside: Floats
    origin: Floats  # the value that a jump left


class Envelope:
    def __init__(self, limits: TagLimits) -> None:
        self._jump = limits.jump
        (self._least, self._most), (self._below, self._above) = limits.seen, limits.room
        self._past = np.full((PAST, len(limits.jump)), np.nan)

    def feed(self, inputs: Inputs) -> Excursions:
        """A jump is from two scans to the next two, so that neither side of a spike is one. It
        shows for two scans, which is what an alert takes to open."""
        usable, values = inputs.usable, inputs.sensors
        series = np.concatenate((self._past, inputs.observed[:, : values.shape[1]]))
        kept: Flags | slice = slice(None)
        if len(values) < len(usable):
            series[PAST:][~usable], kept = np.nan, usable
        self._past = series[-PAST:]
        low, high = np.minimum(series[1:], series[:-1]), np.maximum(series[1:], series[:-1])
        jumps = np.maximum(low[2:] - high[:-2], low[:-2] - high[2:])
        jumped = np.fmax(np.fmax(jumps[1:], jumps[:-1]), 0) / self._jump
        below, above = (self._least - values) / self._below, (values - self._most) / self._above
        return Excursions(jumped[kept], np.fmax(np.fmax(below, above), 0), series[1:-3][kept])
