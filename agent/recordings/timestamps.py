"""The time column of a recording. Its form is settled by the whole column, never row by row."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Literal

import numpy as np

from agent.scans import Integers
from agent.times import MILLISECOND, SECOND, from_datetime, parse_iso

DateOrder = Literal["dmy", "mdy"]

_NUMBER = re.compile(r"\d+([.,]\d*)?")
_DATE_AND_TIME = re.compile(
    r"(\d{1,4})[/.-](\d{1,2})[/.-](\d{1,4})"
    r"(?:[ T,]+(\d{1,2})(?::(\d\d)(?::(\d\d)(?:[.,](\d+))?)?)?\s*([AP]M)?)?",
    re.IGNORECASE,
)
_SPREADSHEET_DAYS = range(36_526, 55_000)  # the years 2000 to 2050
_LARGEST_SECONDS = 1e11  # larger numbers count milliseconds


class TimeError(ValueError):
    def __init__(self, row: int, message: str) -> None:
        super().__init__(message)
        self.row = row


def parse_times(cells: Sequence[str], order: DateOrder | None) -> Integers:
    if _NUMBER.fullmatch(cells[0]):
        unit = SECOND if float(cells[0].replace(",", ".")) < _LARGEST_SECONDS else MILLISECOND
        times = _parse(cells, lambda cell: _from_number(cell, unit))
        if all(t // SECOND in _SPREADSHEET_DAYS for t in times.tolist()) and (times % SECOND).any():
            raise TimeError(
                0,
                f"{cells[0]!r} may count seconds, or days as a spreadsheet does. "
                "Format the column as a date and time, and save the file again",
            )
        return times
    if re.match(r"\d{4}\D", cells[0]):
        return _parse(cells, _from_year_first)

    readings, errors = [], []
    for candidate in [order] if order else ["dmy", "mdy"]:
        try:
            readings.append(_parse(cells, lambda cell, o=candidate: _from_fields(cell, o)))
        except TimeError as error:
            errors.append(error)
    if not readings:
        raise max(errors, key=lambda error: error.row)
    if len(readings) == 2 and (differ := np.flatnonzero(readings[0] != readings[1])).size:
        raise TimeError(
            int(differ[0]),
            f"{cells[differ[0]]!r} may have the day or the month first, and no other row "
            "settles it. Say which with --date-order dmy or --date-order mdy",
        )
    return readings[0]


def _parse(cells: Sequence[str], parse: Callable[..., int]) -> Integers:
    times = np.empty(len(cells), np.int64)
    for row, cell in enumerate(cells):
        try:
            times[row] = parse(cell)
        except (ValueError, OverflowError):
            raise TimeError(
                row, f"cannot read {cell!r} as a time. Write times like 2026-03-01 14:05:00"
            ) from None
    return times


def _from_number(cell: str, unit: int) -> int:
    # The two parts apart, because a float has too few digits for both.
    whole, _, fraction = cell.replace(",", ".").partition(".")
    time = int(whole) * unit + round(float(f"0.{fraction}") * unit)
    if not 0 <= time <= from_datetime(datetime.max):
        raise ValueError(cell)
    return time


def _from_year_first(cell: str) -> int:
    try:
        return parse_iso(cell)
    except ValueError:
        return _from_fields(cell, "ymd")


def _from_fields(cell: str, order: str) -> int:
    if not (match := _DATE_AND_TIME.fullmatch(cell)):
        raise ValueError(cell)
    date = dict(zip(order, map(int, match.groups()[:3]), strict=True))
    hour, minute, second = (int(field or 0) for field in match.groups()[3:6])
    if match[8]:
        hour = hour % 12 + (12 if match[8].upper() == "PM" else 0)
    year = date["y"] + (2000 if date["y"] < 100 else 0)
    microsecond = int((match[7] or "").ljust(6, "0")[:6])
    return from_datetime(datetime(year, date["m"], date["d"], hour, minute, second, microsecond))
