"""Putting the readings of an area's sources together into scans."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from agent.config.schema import AreaConfig
from agent.config.sources import SourceConfig
from agent.scans import (
    INTERRUPTION,
    Block,
    Entry,
    Floats,
    Qualities,
    Quality,
    among,
    number_text,
    qualify,
)
from agent.service.clock import Moment
from agent.sources.source import FRESH_INTERVALS, Reading
from agent.times import SECOND

LEAST_CLOCK_STEP = SECOND // 4


class Inlet:
    """The part of an area that one source supplies."""

    def __init__(self, area: AreaConfig, source: SourceConfig, states: set[str]) -> None:
        self.source = source
        self._columns = np.flatnonzero([area.includes(tag.name) for tag in source.tags])
        self.tags = [source.tags[column].name for column in self._columns.tolist()]
        self.logs = {tag.name for tag in source.tags if tag.is_log and tag.name in self.tags}
        self.states = among(self.tags, states)
        self._values = np.full(len(self.tags), np.nan)
        self._quality = np.full(len(self.tags), Quality.DOWN, np.uint8)
        self._read_at: int | None = None
        self._entries: dict[str, list[str]] = defaultdict(list)
        self.has_news = False
        self._is_tried = False

    def receive(self, reading: Reading | None, moment: Moment) -> None:
        if reading is None:
            self._forget(Quality.DOWN)
        else:
            values = reading.values[self._columns]
            quality = qualify(values)
            if self.has_news:
                self._keep_passed_states(values, reading)
            if reading.interrupted:
                self._entries[INTERRUPTION.tag] = [INTERRUPTION.value]
            for tag, events in reading.events.items():
                if events and tag in self.tags:
                    self._entries[tag] += events
            self._values, self._quality, self._read_at = values, quality, moment.steady
        self.has_news = self._is_tried = True

    def expire(self, moment: Moment) -> None:
        oldest = moment.steady - FRESH_INTERVALS * self.source.interval
        if not self.has_news and self._read_at is not None and self._read_at < oldest:
            self._forget(Quality.STALE)

    @property
    def is_repeat(self) -> bool:
        """Whether a scan now would hold a reading for the second time, or come before the first."""
        return not self.has_news and (self._read_at is not None or not self._is_tried)

    def take(self) -> tuple[Floats, Qualities, tuple[Entry, ...]]:
        entries = tuple(Entry(0, tag, v) for tag, values in self._entries.items() for v in values)
        self._entries.clear()
        self.has_news = False
        return self._values, self._quality, entries

    def _keep_passed_states(self, values: Floats, reading: Reading) -> None:
        """A source faster than its area is read several times a scan. No change may be lost."""
        discrete = self.states | reading.discrete[self._columns]
        moved = values != self._values
        if reading.events:
            moved |= [tag in reading.events for tag in self.tags]
        for column in np.flatnonzero(discrete & moved & ~np.isnan(self._values)):
            self._entries[self.tags[column]].append(number_text(float(self._values[column])))

    def _forget(self, quality: Quality) -> None:
        self._values = np.full_like(self._values, np.nan)
        self._quality = np.full_like(self._quality, quality)
        self._read_at = None


class Scanner:
    """An area is scanned at its slowest source's interval."""

    def __init__(self, inlets: Sequence[Inlet]) -> None:
        self.inlets = list(inlets)
        self.interval = max(inlet.source.interval for inlet in inlets)
        self.tags = tuple(tag for inlet in inlets for tag in inlet.tags)
        self.logs = frozenset(tag for inlet in inlets for tag in inlet.logs)
        self._clock_offset: int | None = None

    def take_over(self, old: "Scanner") -> None:
        """Keep what has been read from each source that stays the same."""
        self._clock_offset = old._clock_offset
        for place, inlet in enumerate(self.inlets):
            for kept in old.inlets:
                if (kept.source, kept.tags) == (inlet.source, inlet.tags):
                    kept.states, self.inlets[place] = inlet.states, kept

    def scan(self, moment: Moment) -> Block | None:
        """None while every answer is still on its way: a repeat would look like a stuck plant."""
        for inlet in self.inlets:
            inlet.expire(moment)
        if all(inlet.is_repeat for inlet in self.inlets):
            return None
        values, quality, entries = zip(*(inlet.take() for inlet in self.inlets), strict=True)
        before, self._clock_offset = self._clock_offset, moment.time - moment.steady
        if before is not None and abs(self._clock_offset - before) > LEAST_CLOCK_STEP:
            # No wait can be timed across a step of the clock.
            entries = ((INTERRUPTION,), *entries)
        return Block(
            self.tags,
            self.logs,
            np.array([moment.time]),
            (np.concatenate(values) if values[1:] else values[0])[None],
            (np.concatenate(quality) if quality[1:] else quality[0])[None],
            sum(entries, ()),
        )
