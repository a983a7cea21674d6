"""A CSV recording, as a historian or the agent exports it."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path

from agent.detection.model import INTERVAL_TOLERANCE
from agent.errors import UserError, counted, listing
from agent.recordings import wincc
from agent.recordings.holding import Holder
from agent.recordings.long import LongFile
from agent.recordings.options import Options
from agent.recordings.pace import Pace, first_times, phase, regular_interval
from agent.recordings.shapes import Long, recognise, time_cells
from agent.recordings.spool import Spool
from agent.recordings.table import Table, read_tables
from agent.recordings.timestamps import OtherOrderError, TimeReader
from agent.recordings.values import ValueReader
from agent.recordings.wide import WideFile
from agent.scans import Block, Integers, among, join
from agent.times import format_duration, iso, round_duration, to_the_second

MOST_UNIT_ROWS = 3  # under the header


class CsvRecording:
    """Read once, with every mistake found, before its first block is given."""

    def __init__(self, path: Path, options: Options, spool: Spool) -> None:
        self._path = path
        self._options = options
        self._values = ValueReader()
        self._rows = 0
        self._file = self._read(spool)
        self.tags = tuple(self._file.tags)
        self.logs = frozenset(options.logs)
        if missing := [name for name in options.logs if name not in self.tags]:
            raise UserError(
                f"{path} has no event-log column {listing(missing)}. "
                f"Beside the time it has: {listing(self.tags, 20) or 'nothing'}."
            )
        self.made_up = self._values.words.settle(self.tags, options.states)
        self.worded = {t for c, t in enumerate(self.tags) if self._values.words.has_states(c)}
        self._is_log = among(self.tags, self.logs)
        self._choose_scans()

    def times(self) -> Iterator[Integers]:
        """The file's own."""
        return self._file.times()

    @property
    def is_resampled(self) -> bool:
        return self._pace is not None

    def blocks(self) -> Iterator[Block]:
        if isinstance(self._file, WideFile) and not self._pace:
            return self._file.blocks()
        assert self._pace
        holder = Holder(self.tags, self._is_log, self._pace, self._values.words)
        if self._phase is None:
            return holder.at_their_own_times(self._file.samples())
        return holder.on_a_grid(self._file.samples(), self.interval, self._phase)

    def account(self) -> Iterator[str]:
        ends = [int(end) for times in self.times() for end in (times.min(), times.max())]
        first, last = (to_the_second(iso(end)) for end in (min(ends), max(ends)))
        layout = "a column" if isinstance(self._file, WideFile) else "rows"
        yield (
            f"Read {self._path}: {counted(self._rows, 'row')}, with {layout} for each of "
            f"{counted(len(self.tags), 'tag')}, from {first} to {last}."
        )
        if self._times.has_local_times:
            zone = self._options.zone or "UTC; see --timezone"
            yield f"  Its times have no zone, and are taken as {zone}."
        if isinstance(self._shape, Long) and self._shape.unused:
            yield f"  These columns are not used: {listing(self._shape.unused)}."
        is_by_tag = isinstance(self._file, LongFile) and self._file.is_by_tag and self.tags[1:]
        if is_by_tag and self._times.clock and self._times.clock.has_repeated_hour:
            yield (
                "  Warning: in autumn's repeated hour, a tag that was seldom logged may be an hour "
                "off. Export it sorted by time, or in UTC."
            )
        if self._file.steps_back:
            yield f"  Time steps back {counted(self._file.steps_back, 'time')}. Every row is kept."
        if isinstance(self._file, WideFile) and self._file.copies:
            yield f"  Left out {counted(self._file.copies, 'row')} that it has twice."
        if self._pace and self._phase is not None and self.tags:
            shortest, longest = map(
                round_duration, (self._pace.holds.min(), self._pace.holds.max())
            )
            holds = shortest if shortest == longest else f"{shortest} to {longest}, by tag"
            yield (
                f"  Brought to a scan every {format_duration(self.interval)}, holding each value "
                f"for up to {holds}; see --interval and --hold."
            )
        if self.worded:
            yield f"  States are words in {listing(sorted(self.worded))}."

    def _read(self, spool: Spool) -> WideFile | LongFile:
        tables = map(wincc.without_footer, read_tables(self._path, plain=self._values.plain))
        first = next(tables)
        self._shape = shape = recognise(first)
        kind = LongFile if isinstance(shape, Long) else WideFile
        file = kind(shape, self._options, spool, self._values)  # type: ignore[arg-type]
        order = wincc.date_order(first) or self._options.date_order
        self._times = TimeReader(order, self._options.zone)
        first = _without_unit_rows(first, shape.times)
        is_counted = wincc.needs_its_counts(first)
        for table in chain([first], tables):
            if table.lines:
                cells = wincc.counted_times(table) if is_counted else time_cells(table, shape.times)
                starts = file.starts(table) if isinstance(file, LongFile) else None
                file.take(table, self._times.read(table, cells, starts))
                self._rows += len(table.lines)
                rows = self._rows / table.progress
                is_wide = isinstance(file, WideFile)
                self._options.require_size(file.tags, rows * len(file.tags) if is_wide else 0)
        if not any(map(len, file.times())):
            raise UserError(f"{self._path} holds no values")
        self._times.finish()
        self._values.separators.finish()
        file.finish(self._path)
        return file

    def _choose_scans(self) -> None:
        """Steady rows are scans as they stand. Anything else is held, and scanned on a grid."""
        file, wanted, times = self._file, self._options.interval, first_times(self.times())
        own = regular_interval(times)
        is_too_fine = bool(own and wanted and wanted > INTERVAL_TOLERANCE * own)
        is_steady = own is not None and (self._options.is_finer_kept or not is_too_fine)
        self._pace, self._phase, self.interval = None, None, own or 0
        if isinstance(file, WideFile) and not file.is_sparse and (is_steady or self._is_log.all()):
            self.own_interval = self.interval
            return
        if file.steps_back:
            raise UserError(
                f"{self._path}: time goes back, so its values cannot be held. If that is autumn's "
                "repeated hour, give the zone with --timezone; if not, sort the rows by time."
            )
        self._pace = Pace.of(file.samples(), self._is_log, wanted, self._options.hold)
        self.own_interval = self.interval
        if not (self._pace.is_full and (is_steady or self._is_log.all())):
            self.own_interval = self._pace.interval
            self.interval = wanted or self._pace.interval
            self._phase = phase(times, self.interval)


@contextmanager
def open_csv(path: Path, options: Options) -> Iterator[CsvRecording]:
    with closing(Spool()) as spool:
        try:
            recording = CsvRecording(path, options, spool)
        except OtherOrderError:
            recording = CsvRecording(path, replace(options, date_order="mdy"), spool)
        yield recording


def read_csv(path: Path, options: Options = Options()) -> Block:  # noqa: B008
    """Whole, in memory."""
    with open_csv(path, options) as recording:
        if not (blocks := list(recording.blocks())):
            raise UserError(f"{path} holds no values")
        return join(blocks)


def _without_unit_rows(table: Table, times: tuple[str, ...]) -> Table:
    has_time = [
        bool(re.search(r"\d", cell)) for cell in table.columns[times[0]][: MOST_UNIT_ROWS + 1]
    ]
    first = has_time.index(True) if any(has_time) else 0
    return table.keeping(list(range(first, len(table.lines))))
