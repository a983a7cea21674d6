"""A historian's word on each value."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from agent.recordings.table import Table
from agent.scans import Flags

_GOOD = re.compile(r"good.*|ok|true|1|(19[2-9]|2[01]\d)(\.0+)?", re.IGNORECASE)
_QUALITY = re.compile(r"|(good|bad|uncertain|stale).*|ok|true|false|-?\d+(\.0+)?", re.IGNORECASE)
_DOUBTED = ("true", "1", "yes")


class Qualities:
    """Good is the word, WinCC's 1, or 192 to 219 as in classic OPC and Ignition. There 0 is bad,
    but in OPC UA it is good: so it is, where the first rows have no other good code."""

    def __init__(self, first: Table, columns: Iterable[str]) -> None:
        coded = (first.columns[name] for name in columns if not is_a_doubt(name))
        self._is_zero_good = not any(
            _GOOD.fullmatch(c.strip()) for each in coded for c in set(each)
        )
        self._has_passed_zero = False

    def are_bad(self, table: Table, column: str) -> Flags:
        cells = table.columns[column]
        bad = {cell for cell in set(cells) if self._is_bad(cell.strip(), table, column)}
        return np.array([cell in bad for cell in cells]) if bad else np.zeros(len(cells), bool)

    def _is_bad(self, cell: str, table: Table, column: str) -> bool:
        if is_a_doubt(column):
            return cell.lower() in _DOUBTED
        if cell == "0" and self._is_zero_good:
            self._has_passed_zero = True
            return False
        if _GOOD.fullmatch(cell) and self._has_passed_zero:
            row = [each.strip() for each in table.columns[column]].index(cell)
            why = (
                f"{column!r} is {cell} here, so its 0 until now meant bad, and not good as in "
                "OPC UA. Remove the rows before this one"
            )
            raise table.error(row, why)
        return bool(cell) and not _GOOD.fullmatch(cell)


def is_a_doubt(column: str) -> bool:
    """PI's flag."""
    return column.lower() == "questionable"


def are_qualities(cells: Sequence[str]) -> bool:
    return all(_QUALITY.fullmatch(cell.strip()) for cell in set(cells))
