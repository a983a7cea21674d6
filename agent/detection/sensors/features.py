"""The temporal front end of the sensor detector. Training and scoring share this.

Each sensor is predicted from the scan before and from the other tags' present values. The
features are each sensor's residual, and that residual's moving average.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agent.detection.model import Baseline, Layout, TagKind
from agent.detection.steps import StepStream
from agent.scans import Block, Flags, Floats

SMOOTHING = 0.2
SOFT_CAP = 3.0  # residuals beyond this many sigmas grow only logarithmically
LARGEST_VALUE = 1e100  # keeps every product finite


class Inputs(NamedTuple):
    """What predictions are made from. The sensors are the first columns of both arrays."""

    observed: Floats
    regressors: Floats  # a row for each usable scan
    usable: Flags


class InputStream:
    def __init__(self, layout: Layout) -> None:
        discrete = [tag for tag in layout.tags if tag.kind is TagKind.DISCRETE]
        self.tags = layout.sensors + [tag.name for tag in discrete]
        self._sensors = len(layout.sensors)
        self._counters = np.isin(layout.sensors, layout.names(TagKind.COUNTER))
        # A state word's number is no quantity, so each state past the first is a column.
        states = [(tag.name, state) for tag in discrete for state in tag.states[1:]]
        self._state_columns = [self.tags.index(name) for name, _ in states]
        self._states = np.array([state for _, state in states])
        self._steps = StepStream(layout, self.tags)

    def feed(self, block: Block) -> Inputs:
        now, before, gaps = self._steps.feed(block)
        now, before = (values.clip(-LARGEST_VALUE, LARGEST_VALUE) for values in (now, before))
        usable = ~(gaps | np.isnan(now + before).any(axis=1))
        sensors, sensors_before = now[:, : self._sensors], before[:, : self._sensors]
        # A counter's level never repeats, but its step does. A reset is a step of nothing.
        steps = np.maximum(sensors - sensors_before, 0)
        regressors = np.concatenate(
            (
                np.where(self._counters, steps, sensors),
                sensors_before[:, ~self._counters],
                now[:, self._state_columns] == self._states,
                before[:, self._state_columns] == self._states,
            ),
            axis=1,
        )
        return Inputs(now, regressors[usable], usable)


class Features(NamedTuple):
    """A row for each usable scan, and a column for each sensor."""

    error: Floats  # observed less expected, in the tag's units
    residual: Floats  # the same in sigmas, softly capped
    evidence: Floats  # its moving average, in units of its usual spread

    def network_input(self) -> NDArray[np.float32]:
        return np.concatenate((self.residual, self.evidence), axis=1, dtype=np.float32)


class FeatureStream:
    def __init__(self, baseline: Baseline) -> None:
        self._baseline = baseline
        self._average = np.zeros_like(baseline.sigma)

    def feed(self, regressors: Floats) -> Features:
        baseline = self._baseline
        sigmas = (regressors - baseline.centre) @ baseline.weights
        residual = SOFT_CAP * np.arcsinh(sigmas / SOFT_CAP)
        averages = SMOOTHING * residual
        for average in averages:
            average += (1 - SMOOTHING) * self._average
            self._average = average
        return Features(sigmas * baseline.sigma, residual, averages / baseline.spread)
