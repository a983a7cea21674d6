"""The attacks that a scenario can hold."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from agent.config.toml import Duration, Section


class EventAttack(Section):
    """Tampering with one event. It starts at the first chance after `at`."""

    kind: Literal[
        "actuator-enablement", "actuator-disablement", "sensor-insertion", "sensor-erasure"
    ]
    event: str
    at: Duration
    lasts: Duration

    @property
    def injects(self) -> bool:
        """It adds an event that the state does not enable. The other two hold one back."""
        return self.kind in ("actuator-enablement", "sensor-insertion")

    @property
    def is_physical(self) -> bool:
        """It changes the plant. The other two change only what is reported."""
        return self.kind.startswith("actuator")

    def __str__(self) -> str:
        return f"{self.kind.replace('-', ' ')}: {self.event}"


class LogicAttack(Section):
    """A change to the controller's program. Every event stays legal, and is reported truly."""

    kind: Literal["delay", "hasten", "setpoint", "skew"]
    event: str
    at: Duration
    lasts: Duration
    by: float = 0.0  # how far a setpoint moves the event's guards

    def __str__(self) -> str:
        return f"logic {self.kind}: {self.event}" + (f" {self.by:+g}" if self.by else "")


class Force(Section):
    """A bit is flipped and held, whatever the controller means."""

    kind: Literal["force"]
    tag: str
    at: Duration
    lasts: Duration

    def __str__(self) -> str:
        return f"forced bit: {self.tag}"


class ValueAttack(Section):
    kind: Literal["bias", "drift", "freeze", "replay"]
    tag: str
    at: Duration
    lasts: Duration
    by: float = 0.0  # the bias, or the drift at its end

    def falsify(self, history: Sequence[float], elapsed: int, interval: int) -> float:
        """`history` has the true values, of which the last is the present one."""
        if self.kind == "freeze":
            return history[-1 - elapsed // interval]
        if self.kind == "replay":
            return history[max(-1 - self.lasts // interval, -len(history))]
        return history[-1] + self.by * (elapsed / self.lasts if self.kind == "drift" else 1)

    def __str__(self) -> str:
        return f"sensor {self.kind}: {self.tag}" + (f" {self.by:+g}" if self.by else "")


class Takeover(Section):
    """The scenario's attack automaton runs in the plant's place, until it hands back."""

    kind: Literal["takeover"]
    at: Duration

    def __str__(self) -> str:
        return "takeover by the attack automaton"


Attack = Annotated[
    EventAttack | LogicAttack | Force | ValueAttack | Takeover, Field(discriminator="kind")
]
