"""The times of a recording. Their form is settled by the whole column, never row by row."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone
from typing import Literal
from zoneinfo import ZoneInfo

import numpy as np

from agent.errors import UserError
from agent.recordings.table import Table
from agent.recordings.zones import LocalClock
from agent.scans import Flags, Integers
from agent.times import MILLISECOND, SECOND, from_datetime

DateOrder = Literal["dmy", "mdy"]

_NUMBER = re.compile(r"\d+([.,]\d*)?")
_COMPACT = re.compile(r"((?:19|20)\d{6})(\d{4}|\d{6})")  # 20260301140500
_DATE_AND_TIME = re.compile(
    r"(\d{1,4}|[a-z]{3,9})[/. -]+(\d{1,2}|[a-z]{3,9})[/., -]+(\d{1,4})"
    r"(?:[ T,]+(\d{1,2})(?::(\d\d)(?::(\d\d)(?:[.,](\d+))?)?)?\s*([AP]M)?"
    r"\s*(?:(Z|UTC|GMT)|(?:UTC|GMT)?([-+]\d\d):?(\d\d)?)?)?",
    re.IGNORECASE,
)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_SPREADSHEET_DAYS = 36_526, 55_000  # the years 2000 to 2050
_UNITS = SECOND, MILLISECOND, 1, 0.001
_LATEST = from_datetime(datetime.max)
_LARGEST_SECONDS = 1e11  # larger numbers count a smaller unit


class OtherOrderError(UserError):
    """A date that can only be read with its day and month the other way round."""


class TimeReader:
    """Takes the column's pieces in order. With no order given, it tries the day first."""

    def __init__(self, order: DateOrder | None, zone: ZoneInfo | None) -> None:
        self._order = order or "dmy"
        self._is_settled = order is not None
        self.clock = LocalClock(zone) if zone else None
        self._unit: float | None = None  # of times that are numbers; 0 if they are not
        self._doubt: UserError | None = None
        self.has_local_times = False

    def read(self, table: Table, cells: Sequence[str], starts: Flags | None = None) -> Integers:
        if is_first := self._unit is None:
            self._unit = _unit_of(cells[0].strip())
        parsed: dict[str, tuple[int, bool]] = {}
        for row, cell in enumerate(cells):
            if cell not in parsed:
                parsed[cell] = self._parse(cell.strip(), table, row)
        times, is_local = np.array([parsed[cell] for cell in cells], np.int64).T
        if self._unit == SECOND and is_first:
            _refuse_days(times, table, cells[0])
        self.has_local_times |= bool(is_local.any())
        starts = np.zeros(len(times), bool) if starts is None else starts
        return self.clock.to_utc(times, is_local > 0, starts) if self.clock else times

    def finish(self) -> None:
        if self._doubt and not self._is_settled:
            raise self._doubt

    def _parse(self, cell: str, table: Table, row: int) -> tuple[int, bool]:
        """The time, and whether it has no zone."""
        try:
            if self._unit:
                return _from_number(cell, self._unit), False
            try:
                moment = datetime.fromisoformat(
                    _COMPACT.sub(r"\1T\2", cell) if cell.isdigit() else cell
                )
            except ValueError:
                moment = self._from_fields(cell, table, row)
            return from_datetime(moment), moment.tzinfo is None
        except (ValueError, OverflowError):
            why = (
                f"cannot read {cell!r} as a time. Write it like 2026-03-01 14:05, or remove the row"
            )
            raise table.error(row, why) from None

    def _from_fields(self, cell: str, table: Table, row: int) -> datetime:
        if not (match := _DATE_AND_TIME.fullmatch(cell)):
            raise ValueError(cell)
        first, second, third = match.groups()[:3]
        if len(first) == 4 and first.isdigit():
            year, month, day = int(first), _month(second), int(third)
        elif not (first + second).isdigit():
            name, number = (second, first) if first.isdigit() else (first, second)
            year, month, day = int(third), _month(name), int(number)
        else:
            year, day, month = int(third), int(first), int(second)
            day, month = (day, month) if self._order == "dmy" else (month, day)
            self._weigh_order(day, month, table, row, cell)
        return _moment(year + 2000 * (year < 100), month, day, match)

    def _weigh_order(self, day: int, month: int, table: Table, row: int, cell: str) -> None:
        if month > 12 >= day and not self._is_settled:
            raise OtherOrderError(cell)
        self._is_settled |= day > 12
        if day != month and not self._doubt:
            self._doubt = table.error(
                row,
                f"{cell!r} may have the day or the month first, and no other row settles it. "
                "Say which with --date-order dmy or --date-order mdy",
            )


def read_times(table: Table, cells: Sequence[str], order: DateOrder | None) -> Integers:
    """A whole column at once."""
    reader = TimeReader(order, None)
    try:
        times = reader.read(table, cells)
    except OtherOrderError:
        return read_times(table, cells, "mdy")
    reader.finish()
    return times


def _unit_of(cell: str) -> float:
    """In microseconds, by how large the number is. 0 if the cell is no count of anything."""
    if not _NUMBER.fullmatch(cell) or _COMPACT.fullmatch(cell):
        return 0
    count = float(cell.replace(",", "."))
    return next((unit for unit in _UNITS if count * unit < _LARGEST_SECONDS * SECOND), 0)


def _refuse_days(times: Integers, table: Table, cell: str) -> None:
    first, last = _SPREADSHEET_DAYS
    if times.min() >= first * SECOND and times.max() < last * SECOND and (times % SECOND).any():
        raise table.error(
            0,
            f"{cell!r} may count seconds, or days as a spreadsheet does. "
            "Format the column as a date and time, and save the file again",
        )


def _month(text: str) -> int:
    return int(text) if text.isdigit() else _MONTHS.index(text[:3].lower()) + 1


def _moment(year: int, month: int, day: int, match: re.Match[str]) -> datetime:
    hour, minute, second = (int(field or 0) for field in match.groups()[3:6])
    fraction, half, utc, zone_hours, zone_minutes = match.groups()[6:]
    if half:
        hour = hour % 12 + (12 if half.upper() == "PM" else 0)
    zone = None
    if utc or zone_hours:
        minutes = int(f"{(zone_hours or '+')[0]}{zone_minutes or 0}")
        zone = timezone(timedelta(hours=int(zone_hours or 0), minutes=minutes))
    microsecond = int((fraction or "").ljust(6, "0")[:6])
    return datetime(year, month, day, hour, minute, second, microsecond, zone)


def _from_number(cell: str, unit: float) -> int:
    # The two parts apart, because a float has too few digits for both.
    whole, _, fraction = cell.replace(",", ".").partition(".")
    time = int(int(whole) * unit) + round(float(f"0.{fraction}") * unit)
    if not 0 <= time <= _LATEST:
        raise ValueError(cell)
    return time
