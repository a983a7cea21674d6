"""A CSV file as a header and rows of text, read a piece at a time."""

import csv
import gzip
import io
import zlib
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, TextIO

import numpy as np

from agent.errors import UserError
from agent.recordings.header import HEAD_LINES, column_names, find_header
from agent.scans import Floats

LONGEST_LINE = 2**20
CELLS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Table:
    path: Path
    delimiter: str
    columns: dict[str, tuple[str, ...]]
    lines: list[int]  # the file's line for each row
    numbers: dict[str, Floats] = field(default_factory=dict)  # columns that are not kept as text
    progress: float = 0  # the share of the file that has been read

    def error(self, row: int, message: str) -> UserError:
        return UserError(f"{self.path}, line {self.lines[row]}: {message}")

    def keeping(self, rows: list[int]) -> "Table":
        if len(rows) == len(self.lines):
            return self
        columns = {name: tuple(cells[row] for row in rows) for name, cells in self.columns.items()}
        lines = [self.lines[row] for row in rows]
        numbers = {name: values[rows] for name, values in self.numbers.items()}
        return replace(self, columns=columns, lines=lines, numbers=numbers)


def read_table(path: Path, ragged: bool = False) -> Table:
    """A small file, whole."""
    first, *others = islice(read_tables(path, ragged, 10 * CELLS_AT_ONCE), 2)
    if others:
        raise UserError(f"{path} has over {10 * CELLS_AT_ONCE:,} cells. Is it the right file?")
    return first


def read_tables(
    path: Path, ragged: bool = False, cells: int = CELLS_AT_ONCE, plain: Container[str] = ()
) -> Iterator[Table]:
    """At least one. A ragged file, as people type one, may leave out a row's last cells.

    `plain` names the columns that are likely to hold only numbers, and may change between tables.
    """
    size, count = max(path.stat().st_size, 1), 0
    with _explained(path), path.open("rb") as raw, _as_text(raw, path) as file:
        rows = _Rows(_lines(file, path), path, ragged)
        while piece := list(islice(rows.lines, max(cells // max(len(rows.names), 1), HEAD_LINES))):
            table = rows.as_numbers(piece, plain) or rows.as_text(piece)
            if table.lines:
                yield replace(table, progress=raw.tell() / size)
                count += 1
    if not count:
        raise UserError(f"{path} needs a header row and at least one row of data.")


class _Rows:
    """Makes tables of the lines under the header, which must be given in order."""

    def __init__(self, lines: Iterator[str], path: Path, ragged: bool) -> None:
        self._path, self._ragged = path, ragged
        head = list(islice(lines, HEAD_LINES))
        self._delimiter, self._read = find_header(head)
        self.lines = chain(head[self._read :], lines)
        self._header = next(iter(self._split(list(islice(self.lines, 1))).values()), [])
        self.names = column_names(self._header, path)

    def as_text(self, piece: list[str]) -> Table:
        rows = self._split(piece)
        _tidy(rows, self._header, len(self.names), self._ragged, self._path)
        columns = dict(zip(self.names, zip(*rows.values(), strict=False), strict=False))
        return Table(self._path, self._delimiter, columns, list(rows))

    def as_numbers(self, piece: list[str], plain: Container[str]) -> Table | None:
        """Four times as quick, but only for whole, unquoted rows whose plain columns are so."""
        kinds = [float if name in plain else object for name in self.names]
        text = "".join(piece)
        if float not in kinds or '"' in text or not text.strip():
            return None
        kinds += [object] * (len(self._header) - len(kinds))
        try:
            rows = np.loadtxt(piece, [("", k) for k in kinds], None, self._delimiter, ndmin=1)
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
        if len(rows) < len(piece) or is_spilt or has_header:
            return None
        self._read += len(piece)
        lines = list(range(self._read - len(piece) + 1, self._read + 1))
        numbers = {name: cells for name, cells in named.items() if name in plain}
        return Table(self._path, self._delimiter, columns, lines, numbers)

    def _split(self, piece: list[str]) -> dict[int, list[str]]:
        """By the line on which each row ends. A quoted cell may run on past the piece."""
        lines, rows = chain(piece, self.lines), {}
        reader = csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True, strict=True)
        try:
            while reader.line_num < len(piece):
                row = next(reader)
                rows[self._read + reader.line_num] = row
        except csv.Error as error:
            line = self._read + reader.line_num
            raise UserError(f"{self._path}, line {line}: {error}") from error
        self._read += reader.line_num
        return rows


def _as_text(raw: BinaryIO, path: Path) -> TextIO:
    stream = gzip.GzipFile(fileobj=raw) if path.suffix.lower() == ".gz" else raw
    return io.TextIOWrapper(stream, "utf-8-sig", newline="")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.") from error
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise UserError(f"{path} is not a whole gzip file: {error}") from error


def _lines(file: TextIO, path: Path) -> Iterator[str]:
    while line := file.readline(LONGEST_LINE):
        if len(line) == LONGEST_LINE:
            raise UserError(f"{path} has a line of over {LONGEST_LINE:,} characters")
        yield line


def _tidy(
    rows: dict[int, list[str]], header: list[str], width: int, ragged: bool, path: Path
) -> None:
    """Remove empty rows and repeats of the header, and see that the rest have their cells."""
    odd = [
        n for n, r in rows.items() if not r or len(r) != width or r == header or not r[0].strip()
    ]
    for line in odd:
        row = rows[line]
        if row == header or not any(map(str.strip, row)):
            del rows[line]
        elif len(row) < width and (ragged or row[0].startswith("$RT_")):
            row += [""] * (width - len(row))
        elif len(row) < width or any(map(str.strip, row[width:])):
            raise UserError(
                f"{path}, line {line}: {len(row)} cells, but the header has {width}. "
                "It must name every column."
            )
