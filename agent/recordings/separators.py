"""Is the comma in 1,500, or the point in 1.500, a decimal sign? Only the whole file can say."""

import re
from collections import defaultdict
from collections.abc import Sequence

from agent.errors import UserError
from agent.recordings.table import Table

_WITH_A_SIGN = re.compile(r"\s*['(\N{MINUS SIGN}+-]*\d*([.,])\d+([eE][-+]?\d+)?[)-]?\s*")
_EITHER = re.compile(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*")
_GROUPED = re.compile(r"\s*[-+]?\d{1,3}(([.,]\d{3})+[.,]\d+|([\s']\d{3})+([.,]\d+)?)\s*")


class Separators:
    """Cells are read as if each point or comma were a decimal sign. This checks that."""

    def __init__(self) -> None:
        self._sure: dict[str, set[str]] = {".": set(), ",": set()}  # in which columns
        self._first: dict[tuple[str, str], UserError] = {}  # by column and sign
        self._delimiter = ""

    def watch(self, table: Table, column: str, cells: Sequence[str]) -> None:
        self._delimiter, text = table.delimiter, "".join(cells)
        signs = [s for s, sure in self._sure.items() if column not in sure and s in text]
        for row, cell in enumerate(cells):
            if not signs:
                break
            if (match := _WITH_A_SIGN.fullmatch(cell)) and (sign := match[1]) in signs:
                if (column, sign) not in self._first:
                    self._first[column, sign] = _error(table, row, column, cell)
                if not _EITHER.fullmatch(cell):
                    self._sure[sign].add(column)
                    signs.remove(sign)

    def is_settled(self, column: str) -> bool:
        """Whether more numbers with a point in this column could tell nothing new."""
        return bool(self._sure["."]) and (column, ".") in self._first

    def refuse_grouped(self, table: Table, column: str, cells: Sequence[str], cell: str) -> None:
        if _GROUPED.fullmatch(cell):
            raise _error(table, cells.index(cell), column, cell)

    def finish(self) -> None:
        for (_, sign), error in self._first.items():
            other = ",."[".,".index(sign)]
            is_unusual = sign == "," and self._delimiter != ";"
            in_doubt = not self._sure[sign] and (self._sure[other] or is_unusual)
            if in_doubt:
                raise error
        signs_of = defaultdict(list)
        for column, sign in self._first:
            signs_of[column].append(sign)
        for column, signs in signs_of.items():
            if len(signs) > 1:  # the one that could be a separator, or else the later
                unsure = (sign for sign in signs if column not in self._sure[sign])
                raise self._first[column, next(unsure, signs[-1])]


def _error(table: Table, row: int, column: str, cell: str) -> UserError:
    return table.error(
        row,
        f"in column {column!r}, {cell!r} may have a thousands separator. "
        "Save the numbers without one, and with one kind of decimal sign",
    )
