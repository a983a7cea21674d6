"""From scans to events. Training and scoring share this."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from agent.detection.model import Event, Layout, TagKind
from agent.detection.steps import StepStream
from agent.scans import LOST, Block, number_text

WINDOW = 8  # events in one event graph
STEPS = 8  # overlapping graphs that the GRU runs over
CONTEXT = WINDOW + STEPS - 1
UNKNOWN = 0  # stands in a context for the events before a gap; real events count from 1


class Burst(NamedTuple):
    """The events of one scan: a queue for each tag. The order between queues is not known.

    In a blind burst, events may be missing at unknown places. Where the place is known, which
    needs a lone event log, the queue holds a LOST event there instead.
    """

    row: int
    queues: list[list[Event]]
    blind: bool


class EventStream:
    def __init__(self, layout: Layout) -> None:
        self._discrete = layout.names(TagKind.DISCRETE)
        self._logs = layout.names(TagKind.LOG)
        self._tags = self._discrete + self._logs
        self._steps = StepStream(layout, self._tags)
        self._states: dict[str, str] = {}

    def feed(self, block: Block) -> list[Burst]:
        """A burst for each scan that has events or is blind."""
        values, values_before, gaps = self._steps.feed(block)
        split = len(self._discrete)
        now, logs, before = values[:, :split], values[:, split:], values_before[:, :split]
        if not (block.entries or gaps.any() or (values != values_before).any()):
            return []
        blind = np.logical_or.reduce(np.isnan(now) | np.isnan(before) | gaps[:, None], axis=1)

        seen: dict[int, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for row, tag, value in block.entries:
            seen[row][tag].append(value)
        for row, column in np.argwhere((now != before) & ~np.isnan(now)).tolist():
            seen[row][self._discrete[column]].append(number_text(float(now[row, column])))
        for row, column in np.argwhere(np.isnan(logs)).tolist():
            seen[row][self._logs[column]].append(LOST)

        bursts = []
        for row in sorted({*seen, *np.flatnonzero(blind).tolist()}):
            queues = []
            for tag in filter(seen[row].__contains__, self._tags):
                if tag in self._logs:
                    queues.append([Event(tag, value) for value in seen[row][tag]])
                else:
                    final = now[row, self._discrete.index(tag)]
                    queues.append(self._changes(tag, seen[row][tag], float(final)))
            lost = any(event.value == LOST for queue in queues for event in queue)
            is_blind = bool(blind[row]) or (lost and len(self._tags) > 1)
            if is_blind or any(queues):
                bursts.append(Burst(row, [queue for queue in queues if queue], is_blind))
        return bursts

    def _changes(self, tag: str, passed: list[str], final: float) -> list[Event]:
        """A tag's first known state is no change."""
        if np.isnan(final):
            return []
        events = []
        for state in (*passed, number_text(final)):
            if self._states.setdefault(tag, state) != state:
                self._states[tag] = state
                events.append(Event(tag, state))
        return events
