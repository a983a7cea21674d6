"""The probability of each event being the next, from the network and the automaton together."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from agent.detection.events.model import Automaton, EventModel
from agent.detection.events.stream import CONTEXT, UNKNOWN
from agent.detection.runtime import Network
from agent.scans import Floats

Context = tuple[int, ...]  # the numbers of the last events
States = tuple[int, ...]  # where the last event alone leads, the last two, and so on

NO_CONTEXT: Context = (UNKNOWN,) * CONTEXT
CONTEXTS_REMEMBERED = 256  # machines work in cycles, so the same contexts keep coming back


class Walker:
    def __init__(self, automaton: Automaton, kinds: int) -> None:
        self._kinds = kinds
        self._targets: dict[tuple[int, int], int] = {}
        self.exits: dict[int, dict[int, float]] = defaultdict(dict)  # counts, by state and event
        columns = (automaton.sources, automaton.events, automaton.targets, automaton.counts)
        for source, event, target, count in zip(*(c.tolist() for c in columns), strict=True):
            self.exits[source][event] = count
            if target:
                self._targets[source, event] = target

    def step(self, states: States, event: int) -> States:
        targets = (self._targets.get((state, event)) for state in (0, *states))
        return tuple(target for target in targets if target in self.exits)

    def walk(self, context: Iterable[int]) -> States:
        states: States = ()
        for event in context:
            states = self.step(states, event)
        return states

    def probabilities(self, states: States, novelty: float) -> Floats:
        """The mean of the better-informed half of the states, as any one may be mistaken."""
        plain = self._smoothed(states[:1], np.full(self._kinds, 1 / self._kinds), novelty)
        return self._smoothed(states[len(states) // 2 :], plain, novelty)

    def _smoothed(self, states: States, fallback: Floats, novelty: float) -> Floats:
        shares: dict[int, float] = defaultdict(float)
        for state in states:
            exits = self.exits[state]
            visits = (sum(exits.values()) + novelty) * len(states)
            for event, count in exits.items():
                shares[event - 1] += count / visits
        probabilities = fallback * (1 - sum(shares.values()))
        probabilities[list(shares)] += list(shares.values())
        return probabilities


class Forecaster:
    def __init__(self, model: EventModel) -> None:
        self.vocabulary = model.limits.vocabulary
        self.numbers = {event: number for number, event in enumerate(self.vocabulary, 1)}
        self.walker = Walker(model.automaton, len(self.vocabulary))
        self._network = Network(model.graph)
        self._blend = model.limits.blend
        self.forecast = lru_cache(CONTEXTS_REMEMBERED)(self._forecast)

    def _forecast(self, context: Context, states: States) -> Floats:
        """Event number n has place n - 1."""
        share = self._blend.network_share
        learnt = self._network(np.array([context], np.int64))[0]
        counted = self.walker.probabilities(states, self._blend.novelty)
        blended: Floats = share * learnt + (1 - share) * counted
        return blended
