import numpy as np

from agent.scans import Flags, Integers


class Continuity:
    """Tells which scans do not directly follow the one before. The very first does not."""

    def __init__(self, longest_step: int) -> None:
        self._longest_step = longest_step
        self._last: int | None = None

    def gaps(self, times: Integers) -> Flags:
        # A first scan is treated like one after a step back of the clock.
        before = np.concatenate(([times[0] + 1 if self._last is None else self._last], times[:-1]))
        self._last = int(times[-1])
        steps = times - before
        gaps: Flags = (steps < 0) | (steps > self._longest_step)
        return gaps
