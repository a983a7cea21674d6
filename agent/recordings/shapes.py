"""What each column of a recording is for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent.recordings import wincc
from agent.recordings.header import TIME_NAME
from agent.recordings.qualities import are_qualities, is_a_doubt
from agent.recordings.table import Table

_TAG = re.compile(r"(var|tag|point|item)[ _]?(name|path)?|name|path", re.IGNORECASE)
_VALUE = re.compile(r"(var|tag|float|int|string)?[ _]?val(ue)?", re.IGNORECASE)
_ROW_QUALITY = re.compile(
    r"(data|opc|value)?[ _]?(quality|validity|integrity)([ _]?code)?", re.IGNORECASE
)
_TAG_QUALITY = re.compile(r"(.+?)[ _./:(\[]+(quality|validity|status|q)[)\]]?", re.IGNORECASE)
_TIME_OF_DAY = re.compile(r"\s*\d{1,2}:\d\d")
_DATED = re.compile(r"\s*\w{1,4}[-/. ]\w{1,9}[-/., ]+\d{1,4}[ T]+\d")
_SURELY_GOOD = re.compile(r"\s*(good|192\b)", re.IGNORECASE)


@dataclass(frozen=True)
class Wide:
    """A column for each tag."""

    times: tuple[str, ...]  # one column, or a date and a time of day
    tags: tuple[str, ...]
    qualities: dict[str, str]  # the column for each tag that has one


@dataclass(frozen=True)
class Long:
    """A row for each tag and time."""

    times: tuple[str, ...]
    tag: str
    values: tuple[str, ...]  # Ignition has one for each type
    qualities: tuple[str, ...]
    unused: tuple[str, ...]


def recognise(table: Table) -> Wide | Long:
    """By the first rows."""
    times = _time_columns(table)
    others = [name for name in table.columns if name and name not in times]
    tag, values = (
        next(filter(_TAG.fullmatch, others), None),
        tuple(filter(_VALUE.fullmatch, others)),
    )
    if tag and values and any(re.search(r"[^\d.,\s-]", cell) for cell in table.columns[tag]):
        flags = tuple(name for name in others if _is_about_its_row(name, table.columns[name]))
        unused = tuple(name for name in others if name not in (tag, *values, *flags, wincc.COUNT))
        return Long(times, tag, values, flags, unused)

    qualities: dict[str, str] = {}
    for name in others:
        cells, match = table.columns[name], _TAG_QUALITY.fullmatch(name)
        # A pump's status, or a product's quality, is a tag of its own.
        if _ROW_QUALITY.fullmatch(name) and _has_good(cells):
            qualities = dict.fromkeys(others, name) | qualities
        elif match and match[1] in others:
            is_named_so = match[2].lower() in ("quality", "validity") and are_qualities(cells)
            if is_named_so or _has_good(cells):
                qualities[match[1]] = name
    return Wide(times, tuple(name for name in others if name not in qualities.values()), qualities)


def time_cells(table: Table, columns: tuple[str, ...]) -> Sequence[str]:
    if len(columns) == 1:
        return table.columns[columns[0]]
    return [
        " ".join(map(str.strip, pair))
        for pair in zip(*map(table.columns.__getitem__, columns), strict=True)
    ]


def _time_columns(table: Table) -> tuple[str, ...]:
    named = list(filter(TIME_NAME.fullmatch, table.columns))
    dates = [name for name in named if name.lower() == "date"]
    first = next((name for name in named if name not in dates), None)
    if first and dates and any(map(_TIME_OF_DAY.match, table.columns[first])):
        return dates[0], first
    dated = [name for name, cells in table.columns.items() if _DATED.match(cells[-1])]
    return (first or next(iter(dates or dated or table.columns)),)


def _is_about_its_row(name: str, cells: Sequence[str]) -> bool:
    if re.fullmatch(r"status([ _]?code)?", name, re.IGNORECASE):
        return _has_good(cells) or name.lower() != "status"
    return bool(_ROW_QUALITY.fullmatch(name)) or is_a_doubt(name)


def _has_good(cells: Sequence[str]) -> bool:
    return are_qualities(cells) and any(map(_SURELY_GOOD.match, cells))
