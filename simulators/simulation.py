"""What a plant and a recording both offer to the servers and the scorecard."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from agent.scans import Block


@dataclass(frozen=True)
class Signal:
    """A tag as the controller publishes it."""

    name: str
    type: Literal["bool", "float32", "float64", "log"]
    events: tuple[str, ...] = ()  # of a log; their codes count from 1


@dataclass
class Truth:
    """An attack as it really happened. Only the scorecard sees it."""

    name: str
    start: int
    end: int


class Simulation(Protocol):
    interval: int
    signals: Sequence[Signal]
    truth: list[Truth]  # grows as the scans are taken
    settle: int  # for how long after an attack an alert still belongs to it

    def scans(self) -> Iterator[Block]: ...
