"""From scans to each machine's events. Training and scoring share this."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import isnan
from typing import NamedTuple

import numpy as np

from agent.detection.layout import Event, Layout, TagKind
from agent.detection.steps import StepStream
from agent.scans import LOST, Block, number_text

WINDOW = 8  # events in one event graph
STEPS = 8  # overlapping graphs that the GRU runs over
CONTEXT = WINDOW + STEPS - 1
UNKNOWN = 0  # stands in a context for the events before a gap; real events count from 1
FOREVER = 2**61


class Burst(NamedTuple):
    """One machine's events in one scan: a queue for each tag, in no known order.

    In a blind burst, events may be missing at unknown places. Where the place is known, which
    needs a lone event log, the queue holds a LOST event there instead.
    """

    row: int
    time: int
    machine: int
    queues: list[list[Event]]
    blind: bool
    unseen: int  # for how long the machine has been out of sight; 0 if it has not
    states: dict[str, str]  # of its discrete tags that have a good value

    @property
    def events(self) -> list[Event]:
        return [event for queue in self.queues for event in queue]

    def shuffled(self, rng: random.Random) -> Iterator[Event]:
        """The events in any order that keeps each tag's own."""
        queues = [queue[::-1] for queue in self.queues]
        while queues:
            yield rng.choice(queues).pop()
            queues = [queue for queue in queues if queue]


class _Scan(NamedTuple):
    row: int
    time: int
    now: list[float]
    before: list[float]
    elapsed: int
    gap: bool


class EventStream:
    def __init__(self, layout: Layout, machines: Sequence[Sequence[str]]) -> None:
        self._tags = [tag for machine in machines for tag in machine]
        self._machine_of = np.repeat(range(len(machines)), list(map(len, machines)))
        self._columns = [[self._tags.index(tag) for tag in machine] for machine in machines]
        self._logs = set(layout.names(TagKind.LOG))
        self._on_events = layout.on_events
        self._steps = StepStream(layout, self._tags)
        self._states: dict[str, str] = {}
        self._unseen = [0] * len(machines)

    def feed(self, block: Block) -> Iterator[Burst]:
        """A burst for each scan in which a machine has events or is out of sight."""
        series, elapsed, gaps = self._steps.feed(block)
        now, before = series[1:], series[:-1]
        if self._on_events:
            gaps = elapsed < 0
        stirred = (now != before) | gaps[:, None]
        if not (block.entries or np.count_nonzero(stirred)):
            return
        entries: dict[tuple[int, str], list[str]] = defaultdict(list)
        for row, tag, value in block.entries:
            if tag in self._tags:
                entries[row, tag].append(value)
                stirred[row, self._tags.index(tag)] = True
        rows, columns = stirred.nonzero()
        places = zip(rows.tolist(), self._machine_of[columns].tolist(), strict=True)
        for row, machine in dict.fromkeys(places):
            step = int(elapsed[row]) if elapsed[row] >= 0 else FOREVER
            values = now[row].tolist(), before[row].tolist()
            scan = _Scan(row, int(block.times[row]), *values, step, bool(gaps[row]))
            burst = self._burst(machine, scan, entries)
            if burst.queues or burst.blind or burst.unseen:
                yield burst

    def _burst(self, machine: int, scan: _Scan, entries: dict[tuple[int, str], list[str]]) -> Burst:
        columns = self._columns[machine]
        queues, states = [], {}
        blind = lost = unreadable = False
        for column in columns:
            tag, value, earlier = self._tags[column], scan.now[column], scan.before[column]
            passed = entries.get((scan.row, tag), [])
            if tag in self._logs:
                passed = [*passed, LOST] if isnan(value) else passed
                queues.append([Event(tag, entry) for entry in passed])
                lost |= LOST in passed
                continue
            blind |= scan.gap or isnan(value) or isnan(earlier)
            if isnan(value):
                unreadable = True
                continue
            if passed or value != earlier:
                seen = [state for state in passed if state != LOST]
                queues.append(self._changes(tag, [*seen, number_text(value)]))
            states[tag] = self._states[tag]

        carried = self._unseen[machine]
        unseen = FOREVER if lost else carried + scan.elapsed if blind or scan.gap else 0
        self._unseen[machine] = min(unseen, FOREVER) if unreadable else 0
        blind |= lost and len(columns) > 1
        return Burst(scan.row, scan.time, machine, [*filter(None, queues)], blind, unseen, states)

    def _changes(self, tag: str, states: list[str]) -> list[Event]:
        """A tag's first known state is no change."""
        events = []
        for state in states:
            if self._states.setdefault(tag, state) != state:
                self._states[tag] = state
                events.append(Event(tag, state))
        return events
