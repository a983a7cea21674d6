"""Pairs of states that a machine keeps apart, such as a running pump and its closed valve."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from agent.detection.events.stream import Burst
from agent.detection.layout import Event, Layout

LEAST_CHANCES = 20  # times that two independent tags would have met in these states


def find_exclusions(layout: Layout, runs: Sequence[list[Burst]]) -> tuple[tuple[Event, Event], ...]:
    spells = [(a, max(b.time - b.unseen - a.time, 0)) for run in runs for a, b in pairwise(run)]
    states = sorted({Event(*state) for burst, _ in spells for state in burst.states.items()})
    if not states:
        return ()
    held = np.array([[b.states.get(s.tag) == s.value for s in states] for b, _ in spells])
    lengths = np.array([length for _, length in spells], np.float32)

    # A meeting of one scan is two changes that belong together, seen apart.
    brief = lengths <= layout.longest_step
    lasting = np.vstack((held[~brief], held[1:] & held[:-1])).astype(np.float32)
    met = lasting.T @ lasting > 0
    shares = np.minimum(lengths @ held / max(lengths.sum(), 1), held.mean(axis=0))
    entries = np.outer((held[1:] & ~held[:-1]).sum(axis=0), shares)
    apart = ~met & (entries + entries.T >= LEAST_CHANCES)
    pairs = ((states[first], states[second]) for first, second in np.argwhere(np.triu(apart)))
    return tuple((first, second) for first, second in pairs if first.tag != second.tag)
