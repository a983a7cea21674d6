"""Trends as SVG paths, in a box of 1000 by 100 that the page stretches."""

from typing import NamedTuple

import numpy as np

from agent.handling.trends import Trend
from agent.scans import Floats

WIDTH, HEIGHT, PADDING = 1000, 100, 6


class Drawing(NamedTuple):
    observed: str
    expected: str
    limits: list[float]
    top: str
    bottom: str


def draw(trend: Trend) -> Drawing:
    low, high = trend.extent()

    def height(values: Floats) -> Floats:
        share: Floats = (values.clip(low, high) - low) / (high - low)
        return np.round(HEIGHT - PADDING - share * (HEIGHT - 2 * PADDING), 1)

    def label(value: float) -> str:
        return trend.states.get(value, "") if trend.states else trend.figure(value)

    return Drawing(
        _path(height(trend.observed), is_stepped=bool(trend.states)),
        "" if trend.expected is None else _path(height(trend.expected), is_stepped=False),
        height(np.array(trend.limits, float)).tolist(),
        label(high),
        label(low),
    )


def across(row: int, scans: int) -> float:
    return round(WIDTH * row / max(scans - 1, 1), 1)


def _path(heights: Floats, is_stepped: bool) -> str:
    """It breaks where a value is missing."""
    parts, last = [], -2
    for row in np.flatnonzero(~np.isnan(heights)).tolist():
        x, y = across(row, len(heights)), heights[row]
        parts.append(
            f"M{x} {y}h0" if row > last + 1 else f"H{x}V{y}" if is_stepped else f"L{x} {y}"
        )
        last = row
    return "".join(parts)
