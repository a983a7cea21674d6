"""Scans as CSV, in the form that the reader takes."""

import csv
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TextIO

from agent.recordings.cells import SEVERAL, as_text
from agent.scans import LOST, Block, number_text
from agent.times import iso


def write_csv(tags: Sequence[str], blocks: Iterable[Block], out: TextIO) -> None:
    """A tag that a block lacks is empty in its rows."""
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(["time", *map(as_text, tags)])
    for block in blocks:
        entries: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
        for row, tag, value in block.entries:
            entries[tag][row].append(value)
        columns = (_cells(block, tag, entries[tag]) for tag in tags)
        writer.writerows(zip(map(iso, block.times.tolist()), *columns, strict=True))


def _cells(block: Block, tag: str, entries: dict[int, list[str]]) -> list[str]:
    if tag not in block.tags:
        return [""] * len(block)
    values = block.columns([tag])[:, 0].tolist()
    if tag in block.logs:
        # An empty cell would claim that nothing happened.
        cells = [LOST if math.isnan(value) else "" for value in values]
    else:
        cells = ["" if math.isnan(value) else number_text(value) for value in values]
    for row, passed in entries.items():
        if cells[row] or tag in block.logs:
            cells[row] = as_text(SEVERAL.join(filter(None, [*passed, cells[row]])))
    return cells
