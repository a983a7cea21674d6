"""From a column's cells to numbers."""

import math
import re
from collections.abc import Sequence

import numpy as np

from agent.recordings.cells import SEVERAL, from_text, parse_number
from agent.recordings.separators import Separators
from agent.recordings.table import Table
from agent.recordings.words import Words
from agent.scans import LOST, Floats

MOST_WORDS = 1_000  # in a piece of a column; more are free text
LARGEST = 1e300


class ValueReader:
    """Words stay codes until `words` is settled."""

    def __init__(self) -> None:
        self.words = Words()
        self.separators = Separators()
        self.plain: set[str] = set()  # columns whose last text was numbers, and told nothing new

    def column(self, table: Table, name: str) -> tuple[Floats, list[tuple[int, float]]]:
        if name in table.numbers:
            return _bounded(table.numbers[name]), []
        if self.separators.is_settled(name):
            self.plain.add(name)
        return self.numbers(table, name, table.columns[name])

    def numbers(
        self, table: Table, column: str, cells: Sequence[str]
    ) -> tuple[Floats, list[tuple[int, float]]]:
        """Each cell's last value, and the rows and values of states passed before it."""
        self.separators.watch(table, column, cells)
        try:
            values = np.array(cells, np.float64)
        except ValueError:
            self.plain.discard(column)
            return self._mixed(table, column, cells)
        return _bounded(values), []

    def events(self, cells: Sequence[str]) -> list[tuple[int, float]]:
        # A spreadsheet may have saved the code 3 as 3.0.
        return [
            (row, self.words.code(re.sub(r"^(-?\d+)[.,]0+$", r"\1", event)))
            for row, cell in enumerate(cells)
            for event in map(str.strip, from_text(cell).split(SEVERAL))
            if event
        ]

    def _mixed(
        self, table: Table, column: str, cells: Sequence[str]
    ) -> tuple[Floats, list[tuple[int, float]]]:
        parsed = {cell: parse_number(cell) for cell in dict.fromkeys(cells)}
        texts = [cell for cell, value in parsed.items() if not abs(value) < LARGEST]
        passed_by_cell = {}
        for number, cell in enumerate(texts):
            self.separators.refuse_grouped(table, column, cells, cell)
            *passed, last = from_text(cell).split(SEVERAL)
            is_spare = number < MOST_WORDS or not cell.strip()
            parsed[cell] = self._value(last) if is_spare or passed else math.nan
            if passed:
                lost = self.words.code(LOST)
                passed_by_cell[cell] = [
                    lost if part == LOST else self._value(part) for part in passed
                ]
        rows = enumerate(cells) if passed_by_cell else ()
        states = [(row, state) for row, cell in rows for state in passed_by_cell.get(cell, ())]
        return np.array([parsed[cell] for cell in cells]), states

    def _value(self, text: str) -> float:
        value = parse_number(text)
        if math.isnan(value):
            return self.words.state_code(text)
        return value if abs(value) < LARGEST else math.nan


def _bounded(values: Floats) -> Floats:
    return np.where(np.abs(values) < LARGEST, values, np.nan)
