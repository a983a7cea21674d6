"""Sizes are in bytes."""

import re

_SIZE = re.compile(r"\s*(\d{1,9}(?:\.\d+)?)\s*([MGT])(i?)B\s*", re.IGNORECASE)


def parse_size(text: object) -> int:
    if not (match := _SIZE.fullmatch(str(text))):
        raise ValueError(f'{text!r} is not a size; write it like "500MB" or "2GB"')
    power = 2 + "MGT".index(match[2].upper())
    return round(float(match[1]) * float(1024 if match[3] else 1000) ** power)


def format_size(size: float) -> str:
    return f"{size / 1e9:.3g} GB" if size >= 999.5e6 else f"{size / 1e6:.3g} MB"
