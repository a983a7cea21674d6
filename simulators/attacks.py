"""The attacks that a scenario can hold."""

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


class ValueAttack(Section):
    kind: Literal["bias", "drift", "freeze"]
    tag: str
    at: Duration
    lasts: Duration
    by: float = 0.0  # the bias, or the drift at its end

    def falsify(self, value: float, first_value: float, elapsed: int) -> float:
        if self.kind == "freeze":
            return first_value
        return value + self.by * (elapsed / self.lasts if self.kind == "drift" else 1)

    def __str__(self) -> str:
        return f"sensor {self.kind}: {self.tag}" + (f" {self.by:+g}" if self.by else "")


class Takeover(Section):
    """The scenario's attack automaton runs in the plant's place, until it hands back."""

    kind: Literal["takeover"]
    at: Duration

    def __str__(self) -> str:
        return "takeover by the attack automaton"


Attack = Annotated[EventAttack | ValueAttack | Takeover, Field(discriminator="kind")]
