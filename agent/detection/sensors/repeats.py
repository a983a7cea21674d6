"""A noisy sensor never repeats itself exactly. One that does is frozen, or is being replayed."""

from typing import NamedTuple

import numpy as np

from agent.scans import Flags, Floats, Integers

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
        # By a hash of three values in a row. It wraps, and a false match is dropped like any other.
        self._last_seen = np.full(MEMORY * sensors, -MEMORY, np.int16)
        self._columns = np.arange(sensors)
        self._scan = 0
        self._still = self._replayed = self._lag = np.zeros(sensors, np.int64)

    def feed(self, values: Floats) -> Runs:
        history, columns, width = self._history, self._columns, len(self._columns)
        latest = history[[(self._scan - 1) % MEMORY, self._scan % MEMORY]]
        series = np.concatenate((latest, values.astype(np.float32).view(np.uint32)))
        earlier, before, now = series[:-2], series[1:-1], series[2:]
        known, changed = ~np.isnan(values), now != before
        slots = (
            ((earlier * _MIXER ^ before) * _MIXER ^ now) * _MIXER >> _TO_SLOT
        ) * width + columns
        replayed, lags = np.empty((2, *values.shape), np.int64)
        for row, bits in enumerate(now):
            scan = self._scan = (self._scan + 1) % 2**15
            follows = history.take((scan - self._lag) % MEMORY * width + columns) == bits
            follows &= known[row] & (self._lag > 0)
            self._replayed = np.multiply(self._replayed + changed[row], follows, out=replayed[row])
            candidate = (scan - self._last_seen.take(slots[row])) & 2**15 - 1
            lags[row] = self._lag = np.where(follows, self._lag, candidate * (candidate < MEMORY))
            self._last_seen[slots[row]] = scan
            history[scan % MEMORY] = bits
        return Runs(self._count_still(known & (values != 0) & ~changed), replayed, lags)

    def _count_still(self, is_still: Flags) -> Integers:
        rows = np.arange(1, len(is_still) + 1)[:, None]
        still: Integers = rows - np.maximum.accumulate(np.where(is_still, -self._still, rows))
        self._still = still[-1]
        return still
