"""Trends as text, which needs no colour and survives being pasted into a report."""

from collections.abc import Iterator

import numpy as np

from agent.handling.trends import Surroundings, Trend
from agent.scans import Floats
from agent.times import iso

HEIGHT, MARGIN = 7, 11
OBSERVED, EXPECTED, LIMIT = "●", "○", "┄"


def chart(trend: Trend, around: Surroundings, width: int) -> Iterator[str]:
    columns = min(width - MARGIN - 2, 2 * len(around.times))
    low, high = trend.extent()
    is_stepped = bool(trend.states) and len(trend.states or ()) <= HEIGHT
    levels = sorted(trend.states or ()) if is_stepped else np.linspace(low, high, HEIGHT).tolist()
    grid = [[" "] * columns for _ in levels]

    def draw(values: Floats, mark: str) -> None:
        for scan in np.flatnonzero(np.isfinite(values)).tolist():
            row = int(np.abs(np.subtract(levels, values[scan])).argmin())
            grid[row][scan * columns // len(values)] = mark

    for limit in trend.limits:
        draw(np.full(columns, limit), LIMIT)
    if trend.expected is not None:
        draw(trend.expected, EXPECTED)
    draw(trend.observed, OBSERVED)

    other = LIMIT if trend.expected is None else EXPECTED
    yield trend.title + (f"   {OBSERVED} observed   {other} {trend.legend}" if trend.legend else "")
    for row, level in reversed(list(enumerate(levels))):
        label = trend.states[level] if trend.states and is_stepped else trend.figure(level)
        is_labelled = is_stepped or row % (HEIGHT // 2) == 0
        yield f"{label[-MARGIN:] * is_labelled:>{MARGIN}} │{''.join(grid[row])}".rstrip()
    alert = {row * columns // len(around.times) for row in around.alert_rows}
    axis = ("━" if min(alert) <= column <= max(alert) else "─" for column in range(columns))
    yield f"{'':{MARGIN}} └{''.join(axis)}"


def time_axis(around: Surroundings, width: int) -> str:
    columns = min(width - MARGIN - 2, 2 * len(around.times))
    first, last = (iso(int(around.times[end]))[11:19] for end in (0, -1))
    return f"{'':{MARGIN}}  {first}{' ━ in alert ':^{max(columns - 16, 0)}}{last}"
