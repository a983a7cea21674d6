from enum import StrEnum
from typing import Any, NamedTuple


class Kind(StrEnum):
    """What raised an alert. The first two are also the detectors' names."""

    EVENT = "event"
    SENSOR = "sensor"
    SOURCE = "source"


class Finding(NamedTuple):
    """One reason for an anomalous verdict. Of those with one subject, the strongest is kept."""

    subject: str
    strength: float
    tags: tuple[str, ...]
    text: str
    details: dict[str, Any]


class Verdict(NamedTuple):
    """What one detector said of one scan or event. With no score, `reason` says why."""

    row: int
    time: int
    detector: Kind
    score: float | None
    findings: tuple[Finding, ...] = ()
    event: str | None = None
    reason: str | None = None

    @property
    def anomalous(self) -> bool:
        return bool(self.findings)
