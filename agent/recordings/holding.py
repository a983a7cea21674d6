"""From samples at any times to scans, each with the last value that every tag had by then."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from agent.recordings.pace import OFF, Pace
from agent.recordings.spool import SAMPLE, Samples, samples
from agent.recordings.words import Words
from agent.scans import LOST, Block, Entry, Flags, Integers, number_text, qualify
from agent.times import END_OF_TIME

VALUES_AT_ONCE = 200_000
NEVER = -END_OF_TIME


class Holder:
    """A value is held until the next, a bad one, a stop of logging, or the end of its time."""

    def __init__(self, tags: Sequence[str], logs: Flags, pace: Pace, words: Words) -> None:
        self._tags = tuple(tags)
        self._logs = logs
        self._pace = pace
        self._words = words
        self._rows = max(VALUES_AT_ONCE // max(len(tags), 1), 1)
        self._waiting: Samples = np.empty(0, SAMPLE)
        # The last sample of each tag, and then the last stop.
        self._held = samples(np.full(len(tags) + 1, NEVER), 0, np.nan)

    def on_a_grid(self, batches: Iterable[Samples], interval: int, phase: int) -> Iterator[Block]:
        """There are no scans while nothing was logged."""

        def at_or_after(time: int) -> int:
            return time + (phase - time) % interval

        start = NEVER
        for newest, is_last in self._fill(batches):
            end = at_or_after(newest) + is_last
            while len(self._waiting):
                if start - self._held["time"].max() > self._pace.longest_silence or start == NEVER:
                    start = max(start, at_or_after(int(self._waiting["time"][0])))
                if start >= end:
                    break
                times = np.arange(start, min(end, start + self._rows * interval), interval)
                yield from self._scan(times)
                start = int(times[-1]) + interval

    def at_their_own_times(self, batches: Iterable[Samples]) -> Iterator[Block]:
        for newest, is_last in self._fill(batches):
            told = self._waiting["time"][self._waiting["column"] != OFF]
            times = np.unique(told[told < newest + is_last])
            for first in range(0, len(times), self._rows):
                yield from self._scan(times[first : first + self._rows])

    def _fill(self, batches: Iterable[Samples]) -> Iterator[tuple[int, bool]]:
        """The newest time so far, and whether nothing more will come for it."""
        newest = None
        for batch in filter(len, batches):
            self._waiting = np.concatenate((self._waiting, batch))
            yield (newest := int(batch["time"][-1])), False
        if newest is not None:
            yield newest, True

    def _scan(self, times: Integers) -> Iterator[Block]:
        cut = int(self._waiting["time"].searchsorted(times[-1], "right"))
        new, self._waiting = self._waiting[:cut], self._waiting[cut:]
        width, known = len(self._held), np.concatenate((self._held, new))
        rows, numbers = times.searchsorted(new["time"]), np.arange(width, len(known))
        # For each scan and tag, which of the known samples is its last. OFF is the last column.
        last = np.tile(np.arange(width), (len(times), 1))
        np.maximum.at(last, (rows, new["column"]), numbers)
        is_overtaken = last[rows, new["column"]] != numbers
        last = np.maximum.accumulate(last)
        since, codes = known["time"][last], known["value"][last[:, :OFF]]
        stopped = (since[:, OFF:] > since[:, :OFF]) | (
            last[:, OFF:] > np.maximum(last[:, :OFF], width - 1)
        )
        self._held = known[last[-1]]
        self._held["value"][:OFF][stopped[-1]] = np.nan

        values = self._words.resolve(np.arange(width - 1), codes)
        values[stopped | (times[:, None] - since[:, :OFF] > self._pace.holds)] = np.nan
        values[:, self._logs] = 0
        newest = since[:, :OFF].max(axis=1, initial=NEVER)
        is_logging = (times - newest <= self._pace.longest_silence) & ~stopped.all(axis=1)
        entries = self._entries(new, rows, is_overtaken)
        is_logging[[entry.row for entry in entries]] = True
        logs = frozenset(np.array(self._tags)[self._logs].tolist())
        yield from Block(self._tags, logs, times, values, qualify(values), entries).where(
            is_logging
        )

    def _entries(self, new: Samples, rows: Integers, is_overtaken: Flags) -> tuple[Entry, ...]:
        """Events of logs, and states that did not last until a scan."""
        columns, entries = new["column"], []
        is_event = np.append(self._logs, False)[columns]
        is_state = np.append(self._pace.has_states, False)[columns] & is_overtaken
        states = self._words.resolve(columns, new["value"])
        before: dict[tuple[int, int], float] = {}
        for at in np.flatnonzero(is_event | is_state).tolist():
            row, column, code = int(rows[at]), int(columns[at]), float(new["value"][at])
            if is_event[at]:
                text = LOST if np.isnan(code) else self._words.text(code)
                entries.append(Entry(row, self._tags[column], text))
            elif not np.isnan(states[at]) and states[at] != before.get((row, column)):
                before[row, column] = states[at]
                entries.append(Entry(row, self._tags[column], number_text(float(states[at]))))
        return tuple(entries)
