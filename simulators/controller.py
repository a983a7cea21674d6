"""The automaton as it runs, scan by scan."""

import random
from collections.abc import Iterator, Mapping

from simulators.attacks import LogicAttack
from simulators.automaton import Attacker, Automaton

MOST_EVENTS_IN_A_SCAN = 100  # transitions that take no time may form a loop


class Controller:
    def __init__(self, automaton: Automaton, rng: random.Random) -> None:
        self._own = automaton
        self._rng = rng
        self._lurking: Attacker | None = None
        self.tampering: LogicAttack | None = None
        self.has_deviated = False  # because of the tampering
        self._enter(automaton, automaton.initial)

    def admit(self, attacker: Attacker) -> None:
        """The attacker takes over when the plant next reaches its way in."""
        self._lurking = attacker

    @property
    def is_taken_over(self) -> bool:
        return self._running is not self._own

    def may_fire(self, event: str) -> bool:
        """Whether the event may come next, perhaps after unobservable ones."""
        states, reached = self._running.states, [self._state]
        for state in reached:
            hidden = (t.to for e, t in states[state].items() if e in self._running.unobservable)
            reached += [target for target in hidden if target not in reached]
        return any(event in states[state] for state in reached)

    def scan(self, levels: Mapping[str, float]) -> Iterator[str]:
        """The observable events of one scan."""
        self._waited += 1
        for _ in range(MOST_EVENTS_IN_A_SCAN):
            event, transition, _ = self._choice
            if not self._fires(levels):
                return
            if event not in self._running.unobservable:
                yield event
            self._enter(self._running, transition.to)

    def _fires(self, levels: Mapping[str, float]) -> bool:
        meant, attack = self._choice.is_ready(self._waited, levels), self.tampering
        if not attack or attack.event != self._choice.event:
            return meant
        fires = {
            "delay": False,
            "hasten": meant or self._waited == 1,
            "setpoint": self._choice.is_ready(self._waited, levels, attack.by),
            "skew": meant,
        }[attack.kind]
        self.has_deviated |= fires != meant or attack.kind == "skew"
        return fires

    def _enter(self, automaton: Automaton, state: str) -> None:
        if isinstance(automaton, Attacker) and automaton.ends_in(state):
            state = automaton.returns
            automaton = self._own
        elif self._lurking and automaton is self._own and state == self._lurking.enters:
            automaton, state, self._lurking = self._lurking, self._lurking.initial, None
        self._running, self._state = automaton, state
        skewed = self.tampering.event if self.tampering and self.tampering.kind == "skew" else None
        self._choice = automaton.choose(state, self._rng, skewed)
        self._waited = 0
