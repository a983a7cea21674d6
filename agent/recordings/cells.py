"""How a tag's value is written in a CSV cell."""

import math
import re
import unicodedata

SEVERAL = "|"  # joins the events or states of one scan

_WORDS = {"true": 1.0, "on": 1.0, "false": 0.0, "off": 0.0}
_NEGATIVE = re.compile(r"\N{MINUS SIGN}([\d.,eE+-]+)|\(([\d.,]+)\)|([\d.,]+)-")
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def parse_number(cell: str, decimal_comma: bool) -> float:
    """NaN for an empty cell and for text such as "I/O Timeout"."""
    try:
        return float(cell.replace(",", ".") if decimal_comma else cell)
    except ValueError:
        text = unicodedata.normalize("NFKC", cell).strip()
    if negative := _NEGATIVE.fullmatch(text):
        return -parse_number(negative[negative.lastindex or 0], decimal_comma)
    return parse_number(text, decimal_comma) if text != cell else _WORDS.get(text.lower(), math.nan)


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running the cell as a formula."""
    return "'" + cell if _FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
