"""Wild values in a training recording. One is enough to widen its tag's limits past all use."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from agent.scans import Block, Floats, Integers, qualify

WINDOW = 5  # its median passes over a spike of one or two scans
WILD_FROM = 3  # times the largest step that the tag otherwise takes
FEW, RARE = 4, 0.001  # more spikes than both are the tag's nature


def without_spikes(runs: Sequence[Block]) -> tuple[list[Block], Counter[str]]:
    """Each spike becomes a bad value. Also counts them by tag."""
    cleaned, counts = [], Counter[str]()
    for run in runs:
        values = run.values.copy()
        for tag, column in zip(run.tags, values.T, strict=True):
            good = np.flatnonzero(~np.isnan(column))
            spikes = good[_spikes(column[good])]
            column[spikes] = np.nan
            counts[tag] += len(spikes)
        quality = np.maximum(run.quality, qualify(values))
        cleaned.append(replace(run, values=values, quality=quality))
    return cleaned, +counts


def _spikes(values: Floats) -> Integers:
    if len(values) < 10 * WINDOW:
        return np.empty(0, np.int64)
    padded = np.pad(values, WINDOW // 2, "reflect")
    usual = np.partition(sliding_window_view(padded, WINDOW), WINDOW // 2)[:, WINDOW // 2]
    largest_step = np.abs(np.diff(usual)).max()
    spikes = np.flatnonzero(np.abs(values - usual) > WILD_FROM * (largest_step or np.inf))
    return spikes if len(spikes) <= max(FEW, RARE * len(values)) else spikes[:0]
