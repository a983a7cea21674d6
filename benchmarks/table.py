"""What every benchmark gives: tables, printed as the docs have them."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple


class Setup(NamedTuple):
    data: Path  # the public data sets
    work: Path  # an empty folder, deleted afterwards
    seeds: int | None  # None leaves it to the benchmark


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Iterable[Sequence[object]]

    def print(self) -> None:
        """Row by row, as each may take minutes."""
        print(f"### {self.title}\n\n{_line(self.header)}\n{'|---' * len(self.header)}|")
        for row in self.rows:
            print(_line(row), flush=True)
        print()


def _line(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"
