"""A file with a column for each tag."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from agent.errors import UserError, listing
from agent.recordings.options import Options
from agent.recordings.overlaps import first_copies
from agent.recordings.pace import OFF
from agent.recordings.qualities import Qualities
from agent.recordings.shapes import Wide
from agent.recordings.spool import Parked, Samples, Spool, in_time_order, samples
from agent.recordings.table import Table
from agent.recordings.values import ValueReader
from agent.recordings.words import EMPTY
from agent.scans import LOST, Block, Entry, Flags, Floats, Integers, among, number_text, qualify

STEPS_BACK_ALLOWED = 0.01  # a clock is set now and then; more means rows out of order
LEAST_LONE_VALUES = 3
SPARSE_SHARE = 0.1  # of the tags; fewer may just be failing


class _Piece(NamedTuple):
    times: Parked
    values: Parked
    entries: Parked  # as samples, with the row for a time


class WideFile:
    def __init__(self, shape: Wide, options: Options, spool: Spool, reader: ValueReader) -> None:
        self._columns = {tag: name for name in shape.tags if (tag := options.tag(name))}
        self.tags = list(self._columns)
        self._shape = shape
        self._logs = among(self.tags, options.logs)
        self._spool = spool
        self._reader = reader
        self._pieces: list[_Piece] = []
        self._last: Integers = np.empty(0, np.int64)
        self._rows = self._backs = self._forwards = self._repeats = self.copies = 0
        self._disorder: UserError | None = None
        self._filled, self._lone = np.zeros((2, len(self.tags)), int)

    def take(self, table: Table, times: Integers) -> None:
        if not self._pieces:
            self._qualities = Qualities(table, self._shape.qualities.values())
        values = np.zeros((len(times), len(self.tags)))
        entries: list[tuple[int, int, float]] = []
        for column, name in enumerate(self._columns.values()):
            if self._logs[column]:
                passed = self._reader.events(table.columns[name])
            else:
                values[:, column], passed = self._reader.column(table, name)
            if quality := self._shape.qualities.get(name):
                values[self._qualities.are_bad(table, quality), column] = np.nan
            entries += ((row, column, value) for row, value in passed)
        self._reader.words.count(np.broadcast_to(np.arange(len(self.tags)), values.shape), values)
        self._count_steps(table, times)
        self._count_empties(values)
        listed = samples(*np.array(entries).reshape(-1, 3).T)
        self._pieces.append(_Piece(*map(self._spool.put, (times, values, listed))))

    def finish(self, path: object) -> None:
        few = max(1, STEPS_BACK_ALLOWED * self._rows)
        if 0 < self.steps_back + self._repeats <= few and not self._logs.any():
            self._drop_copies()
        if self._disorder and self.steps_back > few:
            raise self._disorder
        if self._repeats > self._rows / 3 and (texts := self._text_columns()):
            raise UserError(
                f"{path} seems to have a row for each tag and time, named in {listing(texts)}. "
                "Name its columns time, tag and value."
            )

    @property
    def _is_reversed(self) -> bool:
        return self._backs > self._forwards

    @property
    def steps_back(self) -> int:
        return min(self._backs, self._forwards)

    @property
    def is_sparse(self) -> bool:
        """Whether an empty cell means no change. In other files it means no good value."""
        on_change = (self._lone >= LEAST_LONE_VALUES) & (self._lone > self._filled / 2)
        return bool(on_change.sum() > SPARSE_SHARE * len(self.tags))

    def times(self) -> Iterator[Integers]:
        step = -1 if self._is_reversed else 1
        return (self._spool.get(piece.times)[::step] for piece in self._pieces[::step])

    def blocks(self) -> Iterator[Block]:
        """A scan for each row."""
        words, columns = self._reader.words, np.arange(len(self.tags))
        logs = frozenset(tag for tag, is_log in zip(self.tags, self._logs, strict=True) if is_log)
        for times, codes, listed in self._in_order():
            values = words.resolve(columns, codes)
            entries = tuple(map(self._entry, listed.tolist()))
            yield Block(tuple(self.tags), logs, times, values, qualify(values), entries)

    def samples(self) -> Iterator[Samples]:
        for times, values, listed in self._in_order():
            is_empty = (values == EMPTY)[:, ~self._logs].all(axis=1) & (not self._logs.all())
            is_told = ~self._logs & ((values != EMPTY) | (not self.is_sparse))
            rows, columns = np.nonzero(is_told | np.isnan(values))
            off = np.setdiff1d(np.flatnonzero(is_empty), listed["time"])
            parts = listed, samples(rows, columns, values[rows, columns]), samples(off, OFF, np.nan)
            merged = in_time_order(np.concatenate(parts))
            merged["time"] = times[merged["time"]]
            yield merged

    def _in_order(self) -> Iterator[tuple[Integers, Floats, Samples]]:
        step = -1 if self._is_reversed else 1
        for piece in self._pieces[::step]:
            times, values, listed = map(self._spool.get, piece)
            if self._is_reversed:
                listed = samples(len(times) - 1 - listed["time"], listed["column"], listed["value"])
            yield times[::step], values[::step], in_time_order(listed)

    def _entry(self, listed: tuple[int, int, float]) -> Entry:
        (row, column, code), words = listed, self._reader.words
        if self._logs[column]:
            return Entry(row, self.tags[column], words.text(code))
        (state,) = words.resolve(np.array([column]), np.array([code])).tolist()
        return Entry(row, self.tags[column], LOST if np.isnan(state) else number_text(state))

    def _drop_copies(self) -> None:
        sign = -1 if self._is_reversed else 1
        times = [sign * self._spool.get(piece.times) for piece in self._pieces]
        kept = first_copies(times, (self._spool.get(piece.values) for piece in self._pieces))
        if kept:
            pairs = zip(self._pieces, kept, strict=True)
            self._pieces = [self._keeping(piece, rows) for piece, rows in pairs if rows.any()]
            self.copies = sum(int((~rows).sum()) for rows in kept)
            self._backs, self._forwards = (1, 0) if self._is_reversed else (0, 1)

    def _keeping(self, piece: _Piece, rows: Flags) -> _Piece:
        if rows.all():
            return piece
        times, values, listed = map(self._spool.get, piece)
        listed = listed[rows[listed["time"]]]
        listed["time"] = rows.cumsum()[listed["time"]] - 1
        return _Piece(*map(self._spool.put, (times[rows], values[rows], listed)))

    def _count_steps(self, table: Table, times: Integers) -> None:
        steps = np.diff(times, prepend=self._last if self._rows else times[:1])
        self._rows, self._last = self._rows + len(times), times[-1:]
        self._forwards += int((steps > 0).sum())
        self._backs += int((steps < 0).sum())
        self._repeats = self._rows - 1 - self._forwards - self._backs
        if self._backs and not self._disorder:
            why = "time goes back here and often after. Sort the rows by time"
            self._disorder = table.error(int((steps < 0).argmax()), why)

    def _count_empties(self, values: Floats) -> None:
        filled = values != EMPTY
        filled = filled[filled[:, ~self._logs].any(axis=1)]
        self._filled += filled[:-1].sum(axis=0)
        self._lone += (filled[:-1] & ~filled[1:]).sum(axis=0)

    def _text_columns(self) -> list[str]:
        first = self._spool.get(self._pieces[0].values)
        return [tag for column, tag in enumerate(self.tags) if not (first[:, column] < EMPTY).any()]
