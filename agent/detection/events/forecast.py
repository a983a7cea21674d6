"""The probability of each event being the next, from the network and the automaton together."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from agent.detection.events.model import Automaton, EventModel
from agent.detection.events.stream import CONTEXT, UNKNOWN
from agent.detection.runtime import RowNetwork

Context = tuple[int, ...]  # the numbers of the last events
States = tuple[int, ...]  # where the last event alone leads, the last two, and so on

NO_CONTEXT: Context = (UNKNOWN,) * CONTEXT
CONTEXTS_REMEMBERED = 256  # machines work in cycles, so the same contexts keep coming back


class Walker:
    def __init__(self, automaton: Automaton, kinds: int) -> None:
        self._kinds = kinds
        self._targets: dict[int, dict[int, int]] = defaultdict(dict)  # by event and state
        self.exits: dict[int, dict[int, float]] = defaultdict(dict)  # counts, by state and event
        sources = set(automaton.sources.tolist()) - {0}
        columns = (automaton.sources, automaton.events, automaton.targets, automaton.counts)
        for source, event, target, count in zip(*(c.tolist() for c in columns), strict=True):
            self.exits[source][event] = count
            if target in sources:
                self._targets[event][source] = target
        self.visits = {state: sum(exits.values()) for state, exits in self.exits.items()}

    def step(self, states: States, event: int) -> States:
        return tuple(filter(None, map(self._targets[event].get, (0, *states))))

    def walk(self, context: Iterable[int]) -> States:
        states: States = ()
        for event in context:
            states = self.step(states, event)
        return states

    def probability(self, states: States, event: int, novelty: float) -> float:
        """The mean of the better-informed half of the states, as any one may be mistaken."""
        plain = self._smoothed(states[:1], event, 1 / self._kinds, novelty)
        return self._smoothed(states[len(states) // 2 :], event, plain, novelty)

    def _smoothed(self, states: States, event: int, fallback: float, novelty: float) -> float:
        total, prior = 0.0, novelty * fallback
        for state in states:
            total += (self.exits[state].get(event, 0) + prior) / (self.visits[state] + novelty)
        return total / len(states) if states else fallback


class Forecaster:
    def __init__(self, model: EventModel) -> None:
        self.vocabulary = model.limits.vocabulary
        self.numbers = {event: number for number, event in enumerate(self.vocabulary, 1)}
        self.walker = Walker(model.automaton, len(self.vocabulary))
        self._network = lru_cache(CONTEXTS_REMEMBERED)(RowNetwork(model.graph))
        self._share, self._novelty = model.limits.blend.network_share, model.limits.blend.novelty

    def probability(self, context: Context, states: States, event: int) -> float:
        learnt = self._network(context)[event - 1]
        counted = self.walker.probability(states, event, self._novelty)
        return self._share * learnt + (1 - self._share) * counted
