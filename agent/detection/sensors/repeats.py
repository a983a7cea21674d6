"""A noisy sensor never repeats itself exactly. One that does is frozen, or is being replayed."""

from typing import NamedTuple

import numpy as np

from agent.scans import Floats, Integers

MEMORY = 2_048  # scans; a replay of anything older goes unnoticed here
_MIXER = np.uint32(0x9E3779B1)
_TO_SLOT = np.uint32(32 - (MEMORY - 1).bit_length())


class Runs(NamedTuple):
    """A row for each scan, and a column for each sensor."""

    still: Integers  # scans without a change; a sensor may rest at 0 for as long as it likes
    replayed: Integers  # changes that have followed one earlier stretch exactly
    lag: Integers  # how many scans earlier that stretch was


class Repeats:
    def __init__(self, sensors: int) -> None:
        self._history = np.zeros((MEMORY, sensors), np.uint32)
        self._last_seen = np.full((MEMORY, sensors), -MEMORY)  # by a hash of three values in a row
        self._columns = np.arange(sensors)
        self._scan = 0
        self._still = self._replayed = self._lag = np.zeros(sensors, np.int64)

    def feed(self, values: Floats) -> Runs:
        history, columns = self._history, self._columns
        known = ~np.isnan(values)
        moving = known & (values != 0)
        runs = np.empty((3, *values.shape), np.int64)
        for row, bits in enumerate(values.astype(np.float32).view(np.uint32)):
            scan = self._scan = self._scan + 1
            before, earlier = history[(scan - 1) % MEMORY], history[(scan - 2) % MEMORY]
            changed = bits != before
            self._still = (self._still + 1) * (moving[row] & ~changed)

            follows = (self._lag > 0) & (history[(scan - self._lag) % MEMORY, columns] == bits)
            follows &= known[row]
            self._replayed = (self._replayed + changed) * follows
            slots = ((earlier * _MIXER ^ before) * _MIXER ^ bits) * _MIXER >> _TO_SLOT
            candidate = scan - self._last_seen[slots, columns]
            self._lag = np.where(follows, self._lag, candidate * (candidate < MEMORY))
            self._last_seen[slots, columns] = scan
            history[scan % MEMORY] = bits
            runs[:, row] = self._still, self._replayed, self._lag
        return Runs(*runs)
