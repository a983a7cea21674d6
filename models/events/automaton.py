"""Learning an automaton from one sequence of events, a layer at a time.

A state of the next layer is a set of transitions out of this one that have like futures. A wrong
merge only blurs a forecast, as no state depends on more than the last CONTEXT events.
"""

import numpy as np
import torch

from agent.detection.events.model import Automaton
from agent.detection.events.stream import CONTEXT, UNKNOWN
from agent.scans import Floats, Integers

SHORTEST_FUTURE = 3  # events
FUTURES_GROWTH = 1.9  # how many more different futures a longer one may bring
MOST_FUTURES = 8_191
MOST_STATES = 4_000  # in a layer
MOST_TRANSITIONS = 40_000  # no layer is added past this
NOWHERE = -1


def learn_automaton(sequence: Integers, weight: float) -> Automaton:
    """Each event counts for `weight`, which is under 1 where the sequence holds several copies."""
    kinds = int(sequence.max()) + 1
    futures = _futures(sequence, kinds)
    before = np.zeros_like(sequence)  # the state before each event
    layers: list[tuple[Integers, Integers, Integers, Floats]] = []
    states = 0
    while True:
        places = np.flatnonzero((before != NOWHERE) & (sequence != UNKNOWN))
        pairs, taken, counts = np.unique(
            before[places] * kinds + sequence[places], return_inverse=True, return_counts=True
        )
        size = len(pairs) + sum(len(layer[0]) for layer in layers)
        last = len(layers) == CONTEXT or (size > MOST_TRANSITIONS and bool(layers))
        targets = np.zeros_like(pairs)
        if not last:
            targets = states + 1 + _merge(taken, futures[places], len(pairs), weight)
        layers.append((pairs // kinds, pairs % kinds, targets, weight * counts.astype(float)))
        if last:
            return Automaton(*map(np.concatenate, zip(*layers, strict=True)))
        states = int(targets.max(initial=states))
        before = np.full_like(sequence, NOWHERE)
        before[places + 1] = targets[taken]


def _futures(sequence: Integers, kinds: int) -> Integers:
    """A number for the events that follow each place; NOWHERE if a break comes among them.

    Where a plant has few choices, looking further ahead costs little and tells more states apart.
    """
    padded = np.append(sequence, [UNKNOWN] * CONTEXT)
    futures, most = np.zeros_like(sequence), np.inf
    for ahead in range(1, CONTEXT + 1):
        following = padded[ahead : ahead + len(sequence)]
        whole = (futures != NOWHERE) & (following != UNKNOWN)
        distinct, numbers = np.unique((futures * kinds + following)[whole], return_inverse=True)
        if ahead == SHORTEST_FUTURE:
            most = FUTURES_GROWTH * len(distinct)
        if len(distinct) > most or (ahead > SHORTEST_FUTURE and whole.mean() < 0.5):
            break
        futures = np.full_like(sequence, NOWHERE)
        futures[whole] = numbers
    return np.where(futures == NOWHERE, NOWHERE, futures % MOST_FUTURES)


def _merge(taken: Integers, futures: Integers, transitions: int, weight: float) -> Integers:
    """Each transition, the most frequent first, joins the state that best explains its futures.

    A new state competes too, and expects each future as often as it comes anywhere.
    """
    taken, futures = taken[futures != NOWHERE], futures[futures != NOWHERE]
    prior = np.bincount(futures, minlength=1) / max(len(futures), 1)
    cells, counts = np.unique(taken * len(prior) + futures, return_counts=True)
    starts = np.searchsorted(cells, np.arange(transitions + 1) * len(prior))
    seen = np.zeros((len(prior), min(transitions, MOST_STATES) + 1), np.float32)
    totals = np.zeros(seen.shape[1])
    targets, states = np.zeros(transitions, np.int64), 0
    for transition in np.argsort(-np.bincount(taken, minlength=transitions), kind="stable"):
        own = slice(starts[transition], starts[transition + 1])
        which, times = cells[own] % len(prior), weight * counts[own].astype(float)
        so_far = seen[which, : states + 1]
        candidates = np.append(np.flatnonzero(so_far[:, :states].any(axis=0)), states)
        # The likelihood of a Dirichlet-multinomial.
        fits = _log_rising(so_far[:, candidates] + prior[which, None], times[:, None]).sum(axis=0)
        fits -= _log_rising(totals[candidates] + 1, times.sum(keepdims=True))
        targets[transition] = target = candidates[fits.argmax()]
        seen[which, target] += times
        totals[target] += times.sum()
        states = min(max(states, target + 1), MOST_STATES)
    return targets


def _log_rising(start: Floats, steps: Floats) -> Floats:
    ends, starts = torch.from_numpy(start + steps), torch.from_numpy(start)
    return (ends.lgamma() - starts.lgamma()).numpy()
