"""Events as numbers: one sequence, and from it examples of a context and the next event."""

import random
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from agent.detection.events.stream import CONTEXT, UNKNOWN, Burst
from agent.detection.layout import Event
from agent.scans import Integers


def numbered(
    runs: Iterable[list[Burst]], vocabulary: Sequence[Event], rng: random.Random
) -> Integers:
    """With UNKNOWN at each break. The changes of one scan come in a random order."""
    numbers = {event: number for number, event in enumerate(vocabulary, 1)}
    sequence = [UNKNOWN] * (CONTEXT + 1)
    for bursts in runs:
        for burst in bursts:
            if burst.blind:
                sequence.append(UNKNOWN)
            else:
                sequence += [numbers.get(event, UNKNOWN) for event in burst.shuffled(rng)]
        sequence.append(UNKNOWN)
    return np.array(sequence)


def examples(sequence: Integers) -> torch.Tensor:
    """A row for each example: the context, then the next event."""
    rows = sliding_window_view(sequence, CONTEXT + 1)
    rows = rows[(rows[:, -2:] != UNKNOWN).all(axis=1)]
    before_a_gap = np.logical_or.accumulate(rows[:, ::-1] == UNKNOWN, axis=1)[:, ::-1]
    return torch.from_numpy(np.where(before_a_gap, UNKNOWN, rows))


def forget_some(contexts: torch.Tensor, share: float) -> torch.Tensor:
    """Cut a share of the contexts short, as a start or a gap does."""
    count = len(contexts)
    forgotten = torch.randint(1, CONTEXT, (count, 1)) * (torch.rand(count, 1) < share)
    return contexts.masked_fill(torch.arange(CONTEXT) < forgotten, UNKNOWN)
