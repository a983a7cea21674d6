"""Each sensor's expected value, given the scan before and the other tags' present values."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from agent.detection.sensors.glitches import Glitches
from agent.detection.sensors.inputs import Inputs
from agent.detection.sensors.model import Baseline
from agent.detection.sensors.rounding import Rounding
from agent.scans import Flags, Floats, Integers

SOFT_CAP = 2.0  # residuals beyond this many sigmas grow only logarithmically
MOST_BLURRED = 1.5  # a sensor whose sigma grows more for want of missing tags is not judged
PATTERNS_REMEMBERED = 4


class Residuals(NamedTuple):
    """A row for each usable scan, and a column for each sensor. Both are 0 where not judged."""

    error: Floats  # observed less expected, in the tag's units
    size: Floats  # the same in sigmas, softly capped
    echoes: list[int]  # the rows that follow a glitch, and so are not judged


class _Weights(NamedTuple):
    to_sigmas: Floats
    sigma: Floats
    to_rounding: Floats  # from each sensor's rounding variance to each residual's


class Predictor:
    """The regressors are taken as jointly normal, so one precision matrix holds every
    regression, with or without any tag."""

    def __init__(self, baseline: Baseline, levels: Integers, interval: int) -> None:
        self._baseline = baseline
        self._levels = levels
        self._sensors = len(baseline.resolution)
        self._switches = np.flatnonzero(~np.isnan(baseline.modes).all(axis=0))
        self._needed = baseline.modes[:, self._switches]
        self._weights = lru_cache(len(baseline.modes) + PATTERNS_REMEMBERED)(self._without)
        self._glitches = Glitches(self._sensors, levels, interval)
        self._rounding = Rounding(baseline)

    def feed(self, inputs: Inputs) -> Residuals:
        missing, rounding = np.isnan(inputs.regressors), self._rounding.feed(inputs.sensors)
        error, sigmas = np.empty((2, *inputs.sensors.shape))
        echoes: list[int] = []
        for rows, mode in self._stretches(inputs.regressors, missing):
            weights = self._weights(mode, missing[rows.start].tobytes())
            centred = inputs.regressors[rows] - self._baseline.centre[mode]
            centred[missing[rows]] = 0
            exact = centred @ weights.to_sigmas
            error[rows] = exact * weights.sigma
            if rounding.size:
                exact /= np.sqrt(1 + rounding[rows] @ weights.to_rounding)
            sigmas[rows] = exact
            found = self._glitches.feed(sigmas[rows], weights.to_sigmas)
            echoes += (rows.start + row for row in found)
        for row in echoes:
            error[row] = sigmas[row] = 0
        return Residuals(error, SOFT_CAP * np.arcsinh(sigmas / SOFT_CAP), echoes)

    def _stretches(self, regressors: Floats, missing: Flags) -> Iterator[tuple[slice, int]]:
        """Rows that lack the same tags, and their mode. No two modes fit, but for mode 0."""
        modes = np.zeros(len(regressors), int)
        if len(self._switches):
            held = regressors[:, None, self._switches]
            fits = ((held == self._needed) | np.isnan(self._needed)).all(axis=2)
            modes = fits @ np.arange(len(self._needed))
        starts = [0]
        if len(modes) > 1:
            differs = (missing[1:] != missing[:-1]).any(axis=1) | (modes[1:] != modes[:-1])
            starts += (differs.nonzero()[0] + 1).tolist()
        for start, stop in pairwise([*starts, None]):
            yield slice(start, stop), int(modes[start])

    def _without(self, mode: int, pattern: bytes) -> _Weights:
        gone, sensors = np.frombuffer(pattern, bool), self._sensors
        precision, scale = self._baseline.precision[mode], self._baseline.scale
        explained = np.linalg.solve(precision[np.ix_(gone, gone)], precision[gone, :sensors])
        columns = precision[:, :sensors] - precision[:, gone] @ explained
        judged = columns.diagonal() * MOST_BLURRED**2 > precision.diagonal()[:sensors]
        sharpness = np.sqrt(np.where(judged, columns.diagonal(), np.inf))
        to_sigmas = columns / sharpness / scale[:, None]
        to_rounding = to_sigmas[:sensors] ** 2
        to_rounding[self._levels] += to_sigmas[sensors : sensors + len(self._levels)] ** 2
        return _Weights(to_sigmas, scale[:sensors] / sharpness, to_rounding[self._rounding.columns])
