"""What a plant's own automaton says of a run of events: the best that any detector can do."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from simulators.automaton import Automaton


def true_probabilities(automaton: Automaton, events: Iterable[str]) -> Iterator[float]:
    """Of each event from the initial state on. After an impossible one, any state may hold."""
    belief = {automaton.initial: 1.0}
    for event in events:
        following: dict[str, float] = defaultdict(float)
        hidden = list(belief.items())
        for state, weight in hidden:
            for name, transition in automaton.states[state].items():
                if name == event:
                    following[transition.to] += weight * transition.p
                elif name in automaton.unobservable and weight > 1e-12:
                    hidden.append((transition.to, weight * transition.p))
        total = sum(following.values())
        yield total
        belief = {state: weight / total for state, weight in following.items()}
        belief = belief or dict.fromkeys(automaton.states, 1 / len(automaton.states))
