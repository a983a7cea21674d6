"""Sensors that come in coarser steps than they did in training."""

import numpy as np

from agent.detection.sensors.model import Baseline
from agent.scans import Floats


class Rounding:
    def __init__(self, baseline: Baseline) -> None:
        # The prediction of any other sensor allows for its coarsest step already.
        self.columns = np.flatnonzero(baseline.resolution < baseline.coarsest)
        self._resolution = baseline.resolution[self.columns]
        self._finest = baseline.coarsest[self.columns]
        self._last = np.full((1, len(self.columns)), np.nan)

    def feed(self, sensors: Floats) -> Floats:
        """The variance to allow each of the `columns`.

        Its smallest step so far bounds how coarse it is. Rounding can last, so it is allowed
        more than the twelfth of a squared step that noise would need.
        """
        values = sensors.take(self.columns, axis=1)
        if not values.size:
            return values
        steps = np.abs(values - np.concatenate((self._last, values[:-1])))
        finest = np.fmin.accumulate(np.fmin(np.where(steps, steps, np.nan), self._finest))
        self._last, self._finest = values[-1:], finest[-1]
        variance: Floats = np.maximum(finest - self._resolution, 0) ** 2
        return variance
