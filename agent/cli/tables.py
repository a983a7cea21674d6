"""Tables for the terminal. Those of rich take longer to load and draw than a query takes."""

import shutil
import textwrap
from collections.abc import Iterable, Sequence
from itertools import zip_longest

PIPED_WIDTH, NARROWEST_TEXT = 140, 30
GAP, INDENT = "   ", "      "


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], wrapped: int = 1) -> None:
    """Only the last `wrapped` columns give way on a narrow screen. Nothing is ever cut."""
    # Filtered, so that a tag's name is never taken for a terminal command.
    table = [
        [_shown(cell).split("\n") for _, cell in zip_longest(headers, row, fillvalue="")]
        for row in (headers, *rows)
    ]
    widths = [
        max(len(line) for cell in column for line in cell) for column in zip(*table, strict=True)
    ]
    screen, fixed = shutil.get_terminal_size((PIPED_WIDTH, 0)).columns, len(headers) - wrapped
    room = screen - sum(widths[:fixed]) - len(GAP) * (len(headers) - 1)
    if is_stacked := bool(wrapped) and room < min(NARROWEST_TEXT, sum(widths[fixed:])):
        widths = widths[:fixed]
    while wrapped and not is_stacked and sum(widths[fixed:]) > room:
        widest = max(range(fixed, len(widths)), key=widths.__getitem__)
        widths[widest] -= max((sum(widths[fixed:]) - room) // wrapped, 1)
    lines = []
    for row in table:
        cells = [_wrap(cell, width) for cell, width in zip(row, widths, strict=False)]
        for parts in zip_longest(*cells, fillvalue=""):
            lines.append(GAP[is_stacked:].join(map(str.ljust, parts, widths)).rstrip())
        for cell in row[len(widths) :]:
            lines += (INDENT + line for line in _wrap(cell, max(screen - len(INDENT), 10)) if line)
        if row is table[0]:
            lines.append("─" * (screen if is_stacked else len(GAP.join(" " * w for w in widths))))
    print(*lines, sep="\n")


def _wrap(lines: list[str], width: int) -> list[str]:
    return [
        part
        for line in lines
        for part in (textwrap.wrap(line, width) if len(line) > width else [line])
    ]


def _shown(text: str) -> str:
    return text if text.isprintable() else "".join(c for c in text if c.isprintable() or c == "\n")
