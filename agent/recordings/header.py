"""A CSV file's delimiter, its header among the first lines, and the names in that."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from agent.errors import UserError, listing
from agent.recordings.cells import from_text

HEAD_LINES = 60  # among which the header is looked for
DELIMITERS = "\t;,|"  # a comma may be a decimal sign, and | joins events, so those come last

TIME_NAME = re.compile(r"(date[ _/]?)?time([ _]?(stamp|string))?|t_stamp|date", re.IGNORECASE)
_DATA = re.compile(r"[-+\d\s.,/]*|.*\d:\d\d.*")


def find_header(head: list[str]) -> tuple[str, int]:
    """The delimiter, and how many lines of title come first. The header has the most names."""

    def split(lines: Iterable[str], delimiter: str) -> list[list[str]]:
        return [next(csv.reader([line[:100_000]], delimiter=delimiter), []) for line in lines]

    def splits_most(delimiter: str) -> bool:
        widths = [len(row) for row in split(filter(str.strip, head), delimiter)]
        return bool(widths) and widths[-1] > 1 and sum(width > 1 for width in widths) > 1

    def merit(row: list[str]) -> tuple[bool, int]:
        names = {cell.strip() for cell in row if not _DATA.fullmatch(cell)}
        return len(row) >= usual_width and any(map(TIME_NAME.fullmatch, names)), len(names)

    delimiter = next(filter(splits_most, DELIMITERS), ",")
    rows = split(head, delimiter)
    filled = Counter(sum(map(bool, row)) for row in rows if any(row))
    usual_width = filled.most_common(1)[0][0] if filled else 0
    return delimiter, max(range(len(rows)), key=lambda line: merit(rows[line]), default=0)


def column_names(header: list[str], path: Path) -> list[str]:
    names = [" ".join(from_text(name.strip()).splitlines()) for name in header]
    while names and not names[-1]:
        names.pop()
    # Some exports follow each tag with a column that is just called Quality.
    qualities = [place for place, name in enumerate(names) if name.lower() == "quality"]
    for place in qualities if len(qualities) > 1 else ():
        names[place] = f"{names[place - 1]} quality"
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise UserError(f"{path}: more than one column is named {listing(repeated)}. Rename them.")
    return names
