"""Which scans cannot wait to be scored."""

import numpy as np

from agent.detection.layout import Layout
from agent.scans import Block, Floats, among

JUMP = 6.5  # times a tag's mean step, which for noise is about five standard deviations of a step
SCANS_LEARNT_AT_ONCE, BATCHES_REMEMBERED = 20, 20
SCANS_WATCHED = 3  # after a jump, by when the score has risen if it is going to
FOR_AN_EVENT = 2


class Lookout:
    """Scoring ten scans costs little more than scoring one, and gives the same verdicts. So quiet
    scans may wait for each other, while this glances at each for an event or a jump."""

    def __init__(self, layout: Layout, tags: tuple[str, ...]) -> None:
        self._is_sensor = among(tags, layout.sensors)
        self._is_state = among(tags, layout.names()) & ~self._is_sensor
        self._last = np.full(len(tags), np.nan)
        self._mean_steps = np.zeros(len(tags))
        self._limits = np.where(self._is_sensor | self._is_state, 0, np.inf)
        self._steps: list[Floats] = []
        self._learnt = self._watched = 0

    def urgency(self, scan: Block) -> int:
        """0 if it can wait. The fresher a jump, the likelier an alert, and the more."""
        steps, self._last = np.abs(scan.values[0] - self._last), scan.values[0]
        jumped = steps > self._limits
        self._watched = max(self._watched - 1, 0)
        if (has_jump := np.count_nonzero(jumped)) and jumped[self._is_state].any():
            return FOR_AN_EVENT  # which moves the sensors, and so says nothing of their noise
        self._steps.append(steps)
        if len(self._steps) == SCANS_LEARNT_AT_ONCE:
            self._learn()
        if has_jump:
            self._watched = SCANS_WATCHED
        return max(self._watched, FOR_AN_EVENT if scan.entries else 0)

    def _learn(self) -> None:
        """An attack's jump must not blunt it, so once a mean has settled, it at most doubles."""
        steps = np.where(np.isnan(self._steps), self._mean_steps, self._steps).mean(axis=0)
        self._learnt = min(self._learnt + 1, BATCHES_REMEMBERED)
        if self._learnt == BATCHES_REMEMBERED:
            most = BATCHES_REMEMBERED * self._mean_steps
            steps = np.where(most > 0, np.minimum(steps, most), steps)
        self._mean_steps += (steps - self._mean_steps) / self._learnt
        np.multiply(self._mean_steps, JUMP, out=self._limits, where=self._is_sensor)
        self._steps.clear()
