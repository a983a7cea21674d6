"""One wrong scan, such as a spike or a torn read, puts the prediction of the next off too."""

import numpy as np

from agent.scans import Flags, Floats

SUDDEN_FROM = 4.0  # sigmas
CONFIRMED_FROM = 2.5  # sigmas
CONFIRMED_SHARE = 0.25  # of the first scan's


class Glitches:
    def __init__(self, sensors: int) -> None:
        self._past = np.zeros((2, sensors))

    def feed(self, sigmas: Floats) -> Flags:
        """The echoes: scans after one that was suddenly far off, and not off in the same way."""
        series = np.concatenate((self._past, sigmas))
        self._past = series[-2:]
        far = np.abs(series[:-1]).max(axis=1) > SUDDEN_FROM
        echoes: Flags = far[1:] & ~far[:-1]
        for row in np.flatnonzero(echoes):
            first = series[row + 1]
            length = np.linalg.norm(first)
            echoes[row] = sigmas[row] @ first / length < max(
                CONFIRMED_FROM, CONFIRMED_SHARE * length
            )
        return echoes
