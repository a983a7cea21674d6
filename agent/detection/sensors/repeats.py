"""A noisy sensor never repeats itself exactly. One that does is frozen, or is being replayed."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agent.scans import Flags, Floats, Integers

MEMORY = 2_048  # scans; a replay of anything older goes unnoticed here
_AT_ONCE = 128
_KEPT = MEMORY + _AT_ONCE
_MIXER = np.uint32(0x9E3779B1)
_TO_SLOT, _TO_PRINT = np.uint32(32 - (MEMORY - 1).bit_length()), np.uint32(16)


class Runs(NamedTuple):
    """A row for each scan, and a column for each sensor."""

    still: Integers  # scans without a change; a sensor may rest at 0 for as long as it likes
    replayed: Integers  # changes that have followed one earlier stretch exactly
    lag: Integers  # how many scans earlier that stretch was


class Repeats:
    def __init__(self, sensors: int, followed: Flags | bool = True) -> None:
        """A sensor that repeats itself by nature is dear to follow, and tells nothing."""
        self._followed = followed
        self._prints = np.full((_KEPT, sensors), 0, np.uint16)  # a ring of the values' hashes
        # By a hash of three values in a row. It wraps, and a false match is dropped like any other.
        self._last_seen = np.full(MEMORY * sensors, -MEMORY % 2**16, np.uint16)
        self._columns = np.arange(sensors)
        self._latest = np.zeros((2, sensors), np.uint32)
        self._scan = 0
        self._still = self._replayed = self._lag = np.zeros((1, sensors), np.int64)

    def feed(self, values: Floats) -> Runs:
        if len(values) > _AT_ONCE:
            parts = [self.feed(values[r : r + _AT_ONCE]) for r in range(0, len(values), _AT_ONCE)]
            return Runs(*map(np.concatenate, zip(*parts, strict=True)))
        series = np.concatenate((self._latest, values.astype(np.float32).view(np.uint32)))
        mixed, before, now = series * _MIXER, series[1:-1], series[2:]
        slots = ((mixed[:-2] ^ before) * _MIXER ^ now) * _MIXER >> _TO_SLOT
        known, changed = ~np.isnan(values), now != before
        prints, candidates = mixed[2:] >> _TO_PRINT, self._candidates(slots)
        follows, lags = self._follow(prints, known & self._followed, candidates)
        still = _counted(self._still, True, known & ~changed & (values != 0))
        replayed = _counted(self._replayed, changed, follows)
        self._scan += len(values)
        self._latest, self._lag = series[-2:], lags[-1:]
        self._still, self._replayed = still[-1:], replayed[-1:]
        return Runs(still, replayed, lags)

    def _candidates(self, slots: NDArray[np.uint32]) -> NDArray[np.uint16]:
        """How many scans ago the last three values may have come before, or 0."""
        scans = np.arange(self._scan, self._scan + len(slots)).astype(np.uint16)
        seen = np.empty(slots.shape, np.uint16)
        for row, places in enumerate(slots * len(self._columns) + self._columns):
            seen[row] = self._last_seen[places]
            self._last_seen[places] = scans[row]
        ago: NDArray[np.uint16] = scans[:, None] - seen
        return ago * (ago < MEMORY)

    def _follow(
        self, prints: NDArray[np.uint32], known: Flags, candidates: NDArray[np.uint16]
    ) -> tuple[Flags, Integers]:
        """A sensor keeps the lag of the scan before while its values follow those of that long
        ago, and otherwise takes its candidate. Few follow, so all are first taken not to, and
        only what comes after one that does is looked at again."""
        width, ring = len(self._columns), self._prints.ravel()
        start, cells = self._scan % _KEPT * width, np.arange(known.size)
        ring.put(start + cells, prints, mode="wrap")
        lags = np.concatenate((self._lag, candidates), dtype=np.int64).ravel()
        follows = np.empty(known.size, bool)
        while len(cells):
            lag, here = lags[cells], start + cells
            same = ring.take(here - lag * width, mode="wrap") == prints.take(cells)
            follows[cells] = same = same & (lag > 0) & known.take(cells)
            below, lag = cells + width, np.where(same, lag, candidates.take(cells))
            cells = below[(lag != lags[below]) & (below < known.size)]
            lags[below] = lag
        return follows.reshape(known.shape), lags[width:].reshape(known.shape)


def _counted(carried: Integers, steps: Flags | bool, goes_on: Flags) -> Integers:
    """The steps so far, back to 0 wherever it does not go on."""
    if not np.count_nonzero(goes_on):
        return np.zeros(goes_on.shape, np.int64)
    sums = (steps & goes_on).cumsum(axis=0)
    counts: Integers = sums - np.maximum.accumulate(np.where(goes_on, -carried, sums))
    return counts
