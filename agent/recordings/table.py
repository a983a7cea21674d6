"""A CSV file as a header and rows of text, read a piece at a time."""

import gzip
import io
import zlib
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import BinaryIO, TextIO

from agent.errors import UserError
from agent.recordings.header import HEAD_LINES
from agent.recordings.rows import Rows
from agent.scans import Floats

LONGEST_LINE = 2**20
CELLS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Table:
    path: Path
    delimiter: str
    columns: dict[str, tuple[str, ...]]
    lines: list[int]  # the file's line for each row
    numbers: dict[str, Floats]  # columns that are not kept as text
    progress: float  # the share of the file that has been read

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
        rows = Rows(_lines(file, path), path, ragged)
        while piece := rows.take(max(cells // max(len(rows.names), 1), HEAD_LINES), plain):
            if piece.lines:
                yield Table(path, rows.delimiter, *piece, raw.tell() / size)
                count += 1
    if not count:
        raise UserError(f"{path} needs a header row and at least one row of data.")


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
