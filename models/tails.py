"""Limits that hold beyond the data that they come from."""

from collections.abc import Sequence

import numpy as np

from agent.scans import Floats

LEAST_SAMPLES = 12
TAIL = 10  # the largest samples, which show how far others may go


def ceiling(samples: Floats | Sequence[float], odds: float) -> float:
    """A level beyond the largest sample, which a value past that passes once in `odds`.

    The tail is taken as exponential. Its scale is uncertain, the more so the fewer the samples,
    and the level allows for that.
    """
    ordered = np.sort(samples)
    count = min(TAIL, len(ordered) // 3)
    excess = (ordered[-count:] - ordered[-count - 1]).sum()
    return float(ordered[-1] + excess * (odds ** (1 / count) - 1))
