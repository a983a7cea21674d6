"""A deterministic finite probabilistic automaton (DFPA), G = (Q, Σ, δ, q0, Qm, ρ)."""

import random
from collections.abc import Mapping
from typing import Annotated, NamedTuple, Self

from pydantic import Field, NonNegativeInt, model_validator

from agent.config.toml import Section
from agent.errors import listing


class Transition(Section):
    """δ and ρ of one event. Time and guards decide when it fires, never whether."""

    to: str
    p: Annotated[float, Field(gt=0, le=1)] = 1.0
    after: tuple[NonNegativeInt, NonNegativeInt] | None = None  # fewest and most scans
    above: dict[str, float] = Field(default_factory=dict)  # levels of tanks
    below: dict[str, float] = Field(default_factory=dict)


class Choice(NamedTuple):
    event: str
    transition: Transition
    delay: int

    def is_ready(self, waited: int, levels: Mapping[str, float], shift: float = 0) -> bool:
        """With every guard moved by `shift`."""
        return (
            waited >= self.delay
            and all(levels[tank] > at + shift for tank, at in self.transition.above.items())
            and all(levels[tank] < at + shift for tank, at in self.transition.below.items())
        )


class Automaton(Section):
    """Each state maps its enabled events to their transitions, which makes it deterministic."""

    initial: str
    marked: frozenset[str] = frozenset()
    unobservable: frozenset[str] = frozenset()
    after: tuple[NonNegativeInt, NonNegativeInt] = (1, 3)
    states: dict[str, dict[str, Transition]]

    @model_validator(mode="after")
    def _check(self) -> Self:
        named = {self.initial, *self.marked, *(t.to for t in self.transitions)}
        if unknown := sorted(named - set(self.states)):
            raise ValueError(f"no state is named {listing(unknown)}")
        for state, enabled in self.states.items():
            total = sum(transition.p for transition in enabled.values())
            if abs(total - 1) > 1e-6 and not self.ends_in(state):
                raise ValueError(f"the probabilities in state {state!r} sum to {total:g}, not 1")
        return self

    @property
    def transitions(self) -> list[Transition]:
        return [transition for enabled in self.states.values() for transition in enabled.values()]

    @property
    def observable(self) -> list[str]:
        events = {event for enabled in self.states.values() for event in enabled}
        return sorted(events - self.unobservable)

    def ends_in(self, state: str) -> bool:
        """A plant never stops."""
        return False

    def choose(self, state: str, rng: random.Random, preferred: str | None = None) -> Choice:
        enabled = self.states[state]
        (event,) = rng.choices(list(enabled), [transition.p for transition in enabled.values()])
        event = preferred if preferred in enabled else event
        usual = (0, 0) if event in self.unobservable else self.after
        return Choice(event, enabled[event], rng.randint(*sorted(enabled[event].after or usual)))


class Attacker(Automaton):
    """Takes over, unseen, in the plant's state `enters`. From a marked state of its own, it
    hands back in the plant's state `returns`."""

    enters: str
    returns: str

    def ends_in(self, state: str) -> bool:
        return state in self.marked
