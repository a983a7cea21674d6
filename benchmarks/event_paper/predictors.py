"""What the benchmark asks of a next-event predictor."""

from typing import Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from agent.detection.events.stream import CONTEXT, UNKNOWN
from agent.scans import Floats
from benchmarks.paper import EVENTS


class Predictor(Protocol):
    def distributions(self, events: str) -> Floats:
        """Gives [place, kind of event], each from the events before that place."""

    def probabilities(self, events: str) -> Floats:
        """Gives the probability of each event that came."""
        return self.distributions(events)[np.arange(len(events)), numbers(events)]


def numbers(events: str) -> NDArray[np.int64]:
    return np.array([EVENTS.index(event) for event in events], np.int64)


def contexts(events: str) -> NDArray[np.int64]:
    """What came before each event, numbered from 1 as the product's network takes it."""
    padded = np.concatenate(([UNKNOWN] * CONTEXT, numbers(events[:-1]) + 1))
    return sliding_window_view(padded, CONTEXT).copy()
