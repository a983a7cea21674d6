"""What is learnt about one area."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt

from agent.errors import listing
from agent.scans import Floats
from agent.times import format_duration

INTERVAL_TOLERANCE = 1.25


class TagKind(StrEnum):
    ANALOG = "analog"
    DRIFTING = "drifting"
    COUNTER = "counter"
    CONSTANT = "constant"
    DISCRETE = "discrete"
    LOG = "log"


class Event(NamedTuple):
    """A discrete tag's change to a value, or an entry of an event log."""

    tag: str
    value: str

    def __str__(self) -> str:
        return f"{self.tag}={self.value}"


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Tag(_Record):
    name: str
    kind: TagKind
    states: tuple[float, ...] = ()
    boolean: bool = False


class Layout(_Record):
    """The tags that a model reads, and how often."""

    tags: tuple[Tag, ...]
    interval: PositiveInt
    longest_step: PositiveInt  # scans further apart than this have a gap between them

    def names(self, *kinds: TagKind) -> list[str]:
        return [tag.name for tag in self.tags if not kinds or tag.kind in kinds]

    @property
    def sensors(self) -> list[str]:
        return self.names(TagKind.ANALOG, TagKind.DRIFTING, TagKind.COUNTER, TagKind.CONSTANT)


class EventLimits(_Record):
    vocabulary: tuple[Event, ...]
    threshold: PositiveFloat


class SensorLimits(_Record):
    usual_energy: float
    energy_span: PositiveFloat  # from the usual energy to its limit


@dataclass(frozen=True)
class Baseline:
    """The joint distribution of the regressors, from which each sensor is predicted."""

    centre: Floats
    scale: Floats
    precision: Floats  # of the centred and scaled regressors
    resolution: Floats  # of each sensor: the step that the prediction allows for
    coarsest: Floats  # and the largest step that it may come in


@dataclass(frozen=True)
class TagLimits:
    """For each sensor. An infinite limit switches that check off."""

    averages: Floats  # a row for each average of the residual
    still: Floats
    replayed: Floats


@dataclass(frozen=True)
class EventModel:
    graph: bytes
    limits: EventLimits


@dataclass(frozen=True)
class SensorModel:
    graph: bytes
    limits: SensorLimits
    baseline: Baseline
    tag_limits: TagLimits


@dataclass(frozen=True)
class Model:
    layout: Layout
    events: EventModel | None
    sensors: SensorModel | None
    report: tuple[str, ...]

    def mismatch(self, tags: tuple[str, ...], logs: frozenset[str], interval: int) -> str | None:
        """Why scans of these tags cannot be scored, if so. An interval of 0 is unknown."""
        if missing := [name for name in self.layout.names() if name not in tags]:
            return f"the model needs tags that are missing: {listing(missing)}"
        if differ := [
            tag.name for tag in self.layout.tags if (tag.kind is TagKind.LOG) != (tag.name in logs)
        ]:
            return f"only one of the two has {listing(differ)} as an event log"
        trained = self.layout.interval
        too_slow = interval > self.layout.longest_step and self.layout.names(TagKind.DISCRETE)
        too_far = max(interval, trained) > INTERVAL_TOLERANCE * min(interval, trained)
        if interval and (too_slow or (self.sensors and too_far)):
            return (
                f"the model learnt from a scan every {format_duration(trained)}, "
                f"not every {format_duration(interval)}"
            )
        return None
