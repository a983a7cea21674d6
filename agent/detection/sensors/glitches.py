"""One wrong scan, such as a spike or a torn read, puts the prediction of the next off too."""

import numpy as np

from agent.scans import Floats, Integers
from agent.times import SECOND

SUDDEN_FROM = 6.0  # sigmas
QUIET_BELOW = 4.0
STILL_OFF_FROM = 0.5  # of the first scan's residual
# Forgiving a glitch delays an attack that begins with one by a few scans. Where scans are far
# apart that is a long time, and glitches are too seldom caught to be a nuisance.
FORGIVEN_UP_TO = 60 * SECOND


class Glitches:
    def __init__(self, sensors: int, levels: Integers, interval: int) -> None:
        self._sudden_from = SUDDEN_FROM if interval <= FORGIVEN_UP_TO else np.inf
        self._sensors = sensors
        self._levels = levels
        self._past = np.zeros((2, sensors))

    def feed(self, sigmas: Floats, to_sigmas: Floats) -> list[int]:
        """The rows of echoes: scans after a sudden residual, of which nothing else is left."""
        series = np.concatenate((self._past, sigmas))
        far = set((np.abs(series[:-1]) > self._sudden_from).nonzero()[0].tolist())
        echoes = []
        for first in sorted(far - {0}):
            sudden = first in far and first - 1 not in far
            if sudden and self._is_echo(series[first], series[first + 1], to_sigmas):
                echoes.append(first - 1)
                far.discard(first + 1)
                series[first + 1] = 0
        self._past = series[-2:]
        return echoes

    def _is_echo(self, first: Floats, second: Floats, to_sigmas: Floats) -> bool:
        worst = int(np.abs(first).argmax())
        effects = to_sigmas[self._sensors :]
        own = effects[np.flatnonzero(self._levels == worst)]
        states = effects[len(self._levels) :]
        # A value that stays wrong is taken over by the next prediction, and leaves no residual.
        inertia = -own[:, worst].sum() / (to_sigmas[worst, worst] or 1)
        if second[worst] / first[worst] + inertia > STILL_OFF_FROM:
            return False
        causes = np.concatenate((own, states[len(states) // 2 :])).T
        rest = second - causes @ np.linalg.lstsq(causes, second)[0]
        return bool(np.abs(rest).max() < QUIET_BELOW)
