"""What the sensor detector has learnt."""

from dataclasses import dataclass

from pydantic import PositiveFloat

from agent.detection.layout import Record
from agent.scans import Floats


class SensorLimits(Record):
    usual_energy: float
    energy_span: PositiveFloat  # from the usual energy to its limit


@dataclass(frozen=True)
class Baseline:
    """The joint distribution of the regressors, from which each sensor is predicted.

    Mode 0 is all of training. In each other, some states held in a scan and the one before.
    """

    modes: Floats  # for each: the value that each regressor must have, or NaN for any
    centre: Floats  # for each mode
    precision: Floats  # for each mode, of the centred and scaled regressors
    scale: Floats
    resolution: Floats  # of each sensor: the step that the prediction allows for
    coarsest: Floats  # and the largest step that it may come in


@dataclass(frozen=True)
class TagLimits:
    """For each sensor. An infinite limit switches that check off."""

    averages: Floats  # a row for each average of the residual
    still: Floats
    replayed: Floats
    jump: Floats
    seen: Floats  # a row of the least values in training, and one of the greatest
    room: Floats  # beyond each


@dataclass(frozen=True)
class SensorModel:
    graph: bytes
    limits: SensorLimits
    baseline: Baseline
    tag_limits: TagLimits
