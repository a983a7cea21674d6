from dataclasses import dataclass
from typing import Literal

Sensitivity = Literal["low", "normal", "high"]

_EVENT_FACTOR = {"low": 0.1, "normal": 1.0, "high": 2.0}
_LENIENCE = {"low": 1.3, "normal": 1.0, "high": 0.85}


@dataclass(frozen=True)
class Settings:
    """When verdicts are anomalous and become alerts. Delays are counted in scans."""

    sensitivity: Sensitivity = "normal"
    event_threshold: float | None = None
    event_off_delay: int = 10
    sensor_threshold: float | None = None
    sensor_on_delay: int = 2
    sensor_off_delay: int = 5
    sensor_hysteresis: float = 0.1  # how far below the threshold an alert clears, as a share of it

    def event_limit(self, trained: float) -> float:
        return self.event_threshold or trained * _EVENT_FACTOR[self.sensitivity]

    def sensor_limit(self) -> float:
        return self.sensor_threshold or self.lenience

    @property
    def lenience(self) -> float:
        """What each trained limit but an event's probability is multiplied by."""
        return _LENIENCE[self.sensitivity]
