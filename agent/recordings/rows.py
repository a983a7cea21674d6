"""From the lines of a CSV file to its columns, with each row checked for its cells."""

import csv
from collections.abc import Container, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agent.errors import UserError, counted
from agent.recordings.header import HEAD_LINES, column_names, find_header
from agent.scans import Floats

_MEND_CELLS = "Look for a missing cell or a decimal comma, or remove the line"


class Piece(NamedTuple):
    columns: dict[str, tuple[str, ...]]
    lines: list[int]
    numbers: dict[str, Floats]


class Rows:
    def __init__(self, lines: Iterator[str], path: Path, ragged: bool) -> None:
        self._path, self._ragged = path, ragged
        head = list(islice(lines, HEAD_LINES))
        self.delimiter, self._read = find_header(head)
        self._lines = chain(head[self._read :], lines)
        self.names: list[str] = []
        self._header = next(iter(self._split(list(islice(self._lines, 1))).values()), [])
        self.names = column_names(self._header, path)
        # How many cells the rows have, with any empty ones at the end; from which line; and before.
        self._width = self._since = self._earlier_width = 0

    def take(self, count: int, plain: Container[str]) -> Piece | None:
        """The next lines, or None at the end."""
        if not (lines := list(islice(self._lines, count))):
            return None
        return self._as_numbers(lines, plain) or self._as_text(lines)

    def _as_text(self, lines: list[str]) -> Piece:
        rows = {line: row for line, row in self._split(lines).items() if self._is_data(line, row)}
        columns = dict(zip(self.names, zip(*rows.values(), strict=False), strict=False))
        return Piece(columns, list(rows), {})

    def _as_numbers(self, lines: list[str], plain: Container[str]) -> Piece | None:
        """Far quicker, but only for unquoted rows like those before, with plain numbers."""
        kinds = [float if name in plain else object for name in self.names]
        if float not in kinds or not self._width:
            return None
        if '"' in (text := "".join(lines)) or not text.strip():
            return None
        kinds += [object] * (self._width - len(kinds))
        try:
            rows = np.loadtxt(lines, [("", kind) for kind in kinds], None, self.delimiter, ndmin=1)
        except ValueError:
            return None
        fields = [rows[name] for name in rows.dtype.names or ()]
        named = dict(zip(self.names, fields, strict=False))
        columns = {
            name: tuple([cell.lstrip(" ") for cell in cells.tolist()])
            for name, cells in named.items()
            if name not in plain
        }
        is_spilt = any("".join(spare.tolist()).strip() for spare in fields[len(self.names) :])
        has_header = any(name in cells for name, cells in columns.items() if name)
        if len(rows) < len(lines) or is_spilt or has_header:
            return None
        first, self._read = self._read + 1, self._read + len(lines)
        numbers = {name: cells for name, cells in named.items() if name in plain}
        return Piece(columns, list(range(first, self._read + 1)), numbers)

    def _split(self, lines: list[str]) -> dict[int, list[str]]:
        """By the line on which each row starts. A quoted cell may run on past these lines."""
        reader = csv.reader(
            chain(lines, self._lines), delimiter=self.delimiter, skipinitialspace=True, strict=True
        )
        rows = {}
        while (done := reader.line_num) < len(lines):
            line = self._read + done + 1
            try:
                rows[line] = next(reader)
            except csv.Error as error:
                raise self._error(line, f"a quote is out of place ({error}). Remove it") from error
            if more := reader.line_num - done - 1:
                self._refuse_swallowed(line, rows[line], more)
        self._read += reader.line_num
        return rows

    def _refuse_swallowed(self, line: int, row: list[str], more: int) -> None:
        inside = max(cell.count(self.delimiter) for cell in row)
        if inside == more * (len(row) - 1) > 0 and self.names:
            why = f"a quote makes one cell of the rows up to line {line + more}. Remove it"
            raise self._error(line, why)

    def _is_data(self, line: int, row: list[str]) -> bool:
        """Not if it is empty, or repeats the header as where two files were joined."""
        width = len(self.names)
        is_usual = 0 < len(row) == width == self._width
        if is_usual and row[-1].strip() and row[-1] != self._header[-1]:
            return True
        if not any(map(str.strip, row)):
            return False
        if row == self._header or (row[0][:1] == "\N{BOM}" and row[1:] == self._header[1:]):
            self._width = self._earlier_width = 0
            return False
        if len(row) < width and (self._ragged or row[0].startswith("$RT_")):
            row += [""] * (width - len(row))
        elif len(row) < width or any(map(str.strip, row[width:])):
            why = f"{counted(len(row), 'cell')}, but the header has {width}"
            raise self._error(line, f"{why}. {_MEND_CELLS}")
        elif len(row) != self._width and not self._ragged:
            self._change_width(line, len(row))
        return True

    def _change_width(self, line: int, width: int) -> None:
        """Where the last cell is empty, only the rows around it show that a row has slipped."""
        if width == self._earlier_width:
            why = f"{self._width} cells, but the rows around it have {width}"
            raise self._error(self._since, f"{why}. {_MEND_CELLS}")
        self._earlier_width, self._width, self._since = self._width, width, line

    def _error(self, line: int, message: str) -> UserError:
        return UserError(f"{self._path}, line {line}: {message}")
