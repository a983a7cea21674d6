"""Tanks, the flows between them, and the instruments that measure both."""

import math
import random
from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat

from agent.config.sources import Name
from agent.config.toml import Section

WANDER_SECONDS = 60  # how long a flow's random deviation persists


class Tank(Section):
    name: str
    litres: PositiveFloat
    level: Annotated[float, Field(ge=0, le=100)]  # at the start, in percent


class Flow(Section):
    name: str
    source: str | None = Field(None, alias="from")
    to: str | None = None
    rate: PositiveFloat  # litres a second
    needs: tuple[str, ...] = ()  # pumps and valves that must all be on
    unless: tuple[str, ...] = ()  # and those that must be off
    gravity: bool = False  # the rate is that of a full tank, and falls with the root of the level
    lag: NonNegativeFloat = 1.0  # seconds
    wander: NonNegativeFloat = 0.0  # relative standard deviation


class Sensor(Section):
    name: Name
    offset: float = 0.0
    reads: dict[str, float] = Field(default_factory=dict)  # gains on levels, flows and outputs
    squares: dict[str, float] = Field(default_factory=dict)  # and on their squares, for friction
    noise: NonNegativeFloat = 0.0
    relative_noise: NonNegativeFloat = 0.0  # of the reading, less the offset

    def measure(self, quantities: Mapping[str, float], rng: random.Random) -> float:
        linear = sum(gain * quantities[name] for name, gain in self.reads.items())
        quadratic = sum(gain * quantities[name] ** 2 for name, gain in self.squares.items())
        noise = math.hypot(self.noise, self.relative_noise * (linear + quadratic))
        return self.offset + linear + quadratic + rng.gauss(0, noise)


class Process:
    def __init__(self, tanks: Sequence[Tank], flows: Sequence[Flow], rng: random.Random) -> None:
        self._litres = {tank.name: tank.litres for tank in tanks}
        self._flows = flows
        self._rng = rng
        self._deviations = dict.fromkeys((flow.name for flow in flows), 0.0)
        self.levels = {tank.name: tank.level for tank in tanks}
        self.rates = dict.fromkeys((flow.name for flow in flows), 0.0)

    def advance(self, outputs: Mapping[str, int], seconds: float) -> None:
        for flow in self._flows:
            settled = 1 - math.exp(-seconds / flow.lag) if flow.lag else 1
            rate = self.rates[flow.name]
            rate += settled * (self._driven(flow, outputs, seconds) - rate)
            if flow.source:
                rate = min(
                    rate, self.levels[flow.source] / 100 * self._litres[flow.source] / seconds
                )
                self._pour(flow.source, -rate * seconds)
            if flow.to:
                self._pour(flow.to, rate * seconds)
            self.rates[flow.name] = rate

    def _driven(self, flow: Flow, outputs: Mapping[str, int], seconds: float) -> float:
        kept = math.exp(-seconds / WANDER_SECONDS)
        kick = self._rng.gauss(0, flow.wander * math.sqrt(1 - kept**2))
        self._deviations[flow.name] = deviation = kept * self._deviations[flow.name] + kick
        if not all(outputs[tag] for tag in flow.needs) or any(map(outputs.get, flow.unless)):
            return 0.0
        head = math.sqrt(self.levels[flow.source] / 100) if flow.gravity and flow.source else 1
        return flow.rate * head * max(1 + deviation, 0)

    def _pour(self, tank: str, litres: float) -> None:
        """What a full tank cannot take spills."""
        self.levels[tank] = min(max(self.levels[tank] + 100 * litres / self._litres[tank], 0), 100)
