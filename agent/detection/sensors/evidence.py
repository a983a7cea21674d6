"""Residuals, accumulated: a quick average for jumps, and a slow one for small offsets."""

import numpy as np
from numpy.typing import NDArray

from agent.scans import Flags, Floats

QUICK, SLOW, FULL = range(3)
WEIGHTS = (0.2, 0.02)  # of the newest residual in the quick and the slow average
MOST_REMEMBERED = 1.1  # of the limit
TO_SIGMAS = 5.0  # about what a limit is in standard deviations


class Evidence:
    """Gives [scan, average, sensor], in units of each average's limit.

    So that an alert clears soon after its cause, neither average remembers much more than its
    limit, and the slow one takes nothing in while a quick one is over it. FULL is the quick one
    with no such bound, which tells the worst tag from the merely bad.
    """

    def __init__(self, limits: Floats) -> None:
        weights = np.array(WEIGHTS)[[QUICK, SLOW, QUICK], None]
        self._gains = weights / limits[[QUICK, SLOW, QUICK]]
        self._kept = 1 - weights
        self._most = np.array([[MOST_REMEMBERED], [MOST_REMEMBERED], [np.inf]])
        quick = limits[QUICK]
        self._widths = quick / quick.min()
        self._state = self._earlier = np.zeros_like(self._gains)

    def feed(self, residuals: Floats, echoes: Flags | None = None) -> Floats:
        """At an echo, the glitch before it is forgotten."""
        averages: Floats = residuals[:, None] * self._gains
        for row, average in enumerate(averages):
            if echoes is not None and echoes[row]:
                self._state = self._kept * self._earlier
            self._earlier = self._state
            average += self._kept * self._state
            if np.abs(average[QUICK]).max() > 1:
                average[SLOW] = self._kept[SLOW] * self._state[SLOW]
            self._state = np.minimum(np.maximum(average, -self._most), self._most)
        return averages

    def for_blame(self, sizes: Floats) -> Floats:
        """Of tags that are all near their limits, the culprit is the most sigmas off, however
        wide its limit is."""
        strongest: Floats = sizes.max(axis=0)
        strongest *= self._widths ** np.clip(2 * strongest - 0.5, 0, 1)
        return strongest


def network_input(residuals: Floats, evidence: Floats) -> NDArray[np.float32]:
    return np.concatenate((residuals, TO_SIGMAS * evidence[:, QUICK]), axis=1, dtype=np.float32)
