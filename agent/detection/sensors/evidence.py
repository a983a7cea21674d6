"""Residuals, accumulated: a quick average for jumps, and a slow one for small offsets."""

from collections.abc import Collection
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from agent.scans import Floats

QUICK, SLOW, FULL = range(3)
WEIGHTS = (0.2, 0.02)  # of the newest residual in the quick and the slow average
MOST_REMEMBERED = 1.1  # of the limit
TO_SIGMAS = 5.0  # about what a limit is in standard deviations
_AT_ONCE = 32

_WEIGHTS = np.array(WEIGHTS)[[QUICK, SLOW, QUICK], None]
_KEPT = 1 - _WEIGHTS
_KEPT_AFTER = _KEPT ** np.arange(1, _AT_ONCE + 1)[:, None, None]
_MOST = np.array([[MOST_REMEMBERED], [MOST_REMEMBERED], [np.inf]])


class Evidence:
    """Gives [scan, average, sensor], in units of each average's limit.

    So that an alert clears soon after its cause, neither average remembers much more than its
    limit, and the slow one takes nothing in while a quick one is over it. FULL is the quick one
    with no such bound, which tells the worst tag from the merely bad.
    """

    def __init__(self, limits: Floats) -> None:
        self._gains = _WEIGHTS / limits[[QUICK, SLOW, QUICK]]
        quick = limits[QUICK]
        self._widths = quick / quick.min()
        self._state = self._earlier = np.zeros_like(self._gains)

    def feed(self, residuals: Floats, echoes: Collection[int] = ()) -> Floats:
        """In the row of an echo, the glitch before it is forgotten."""
        averages: Floats = residuals[:, None] * self._gains
        starts = sorted({*range(0, len(averages), _AT_ONCE), *echoes})
        for start, stop in pairwise([*starts, None]):
            if start in echoes:
                self._state = _KEPT * self._earlier
            self._accumulate(averages[start:stop])
        return averages

    def _accumulate(self, gains: Floats) -> None:
        """In place. Up to the first that passes a limit, each is a plain sum of those before."""
        while len(gains):
            kept = _KEPT_AFTER[: len(gains)]
            plain = kept * (self._state + np.add.accumulate(gains / kept))
            (passed,) = (np.abs(plain) > 1).ravel().nonzero()
            last = passed[0] // self._state.size if len(passed) else len(gains) - 1
            self._earlier, self._state = plain[last - 1] if last else self._state, plain[last]
            if len(passed):
                if np.abs(plain[last, QUICK]).max() > 1:
                    plain[last, SLOW] = _KEPT[SLOW] * self._earlier[SLOW]
                self._state = np.minimum(np.maximum(plain[last], -_MOST), _MOST)
            gains[: last + 1] = plain[: last + 1]
            gains = gains[last + 1 :]

    def for_blame(self, sizes: Floats) -> Floats:
        """Of tags that are all near their limits, the culprit is the most sigmas off, however
        wide its limit is."""
        strongest: Floats = sizes.max(axis=0)
        strongest *= self._widths ** np.clip(2 * strongest - 0.5, 0, 1)
        return strongest


def network_input(residuals: Floats, evidence: Floats) -> NDArray[np.float32]:
    return np.concatenate((residuals, TO_SIGMAS * evidence[:, QUICK]), axis=1, dtype=np.float32)
