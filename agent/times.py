"""Times are integer microseconds since the epoch, in UTC. Durations are microseconds."""

import re
from datetime import UTC, datetime, timedelta
from itertools import pairwise

MILLISECOND = 1_000
SECOND = 1_000_000
DAY = 86_400 * SECOND
END_OF_TIME = 2**62

_ZONELESS_EPOCH = datetime(1970, 1, 1)
_EPOCH = _ZONELESS_EPOCH.replace(tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_UNITS = {"d": DAY, "h": 3_600 * SECOND, "m": 60 * SECOND, "s": SECOND, "ms": 1_000}
_DURATION = re.compile(r"\s*(\d{1,9}(?:\.\d+)?)\s*(ms|s|m|h|d)\s*")


def parse_duration(text: object) -> int:
    match = _DURATION.fullmatch(str(text))
    duration = round(float(match[1]) * _UNITS[match[2]]) if match else 0
    if not MILLISECOND <= duration <= 36_500 * _UNITS["d"]:
        raise ValueError(f'{text!r} is not a duration; write it like "100ms", "30s", "2h" or "7d"')
    return duration


def format_duration(duration: float) -> str:
    """Exactly, in the largest unit that divides it, or else in seconds."""
    whole = (unit for unit, size in _UNITS.items() if duration % size == 0 and duration)
    unit = next(whole, "ms")
    if unit == "ms" and not 0 < duration < SECOND:
        unit = "s"
    return f"{duration / _UNITS[unit]:.15g}{unit}"


def round_duration(duration: float) -> str:
    """To three digits, in the largest unit of which it has two."""
    unit = next((unit for unit, size in _UNITS.items() if duration >= 2 * size), "s")
    unit = "s" if duration >= SECOND and unit == "ms" else unit
    return f"{float(f'{duration / _UNITS[unit]:.3g}'):g}{unit}"


def plain_duration(duration: int) -> str:
    """As people say it, in at most two units."""
    if duration < 120 * SECOND:
        return round_duration(duration)
    large, small = next(pair for pair in pairwise(_UNITS) if duration >= _UNITS[pair[0]])
    whole, rest = divmod(duration // _UNITS[small], _UNITS[large] // _UNITS[small])
    return f"{whole}{large} {rest}{small}" if rest else f"{whole}{large}"


def from_datetime(moment: datetime) -> int:
    """A moment with no zone is taken as UTC."""
    return (moment - (_EPOCH if moment.tzinfo else _ZONELESS_EPOCH)) // _MICROSECOND


def parse_iso(text: str) -> int:
    return from_datetime(datetime.fromisoformat(text))


def plain_time(text: str) -> str:
    """An ISO time as people read it."""
    return f"{text[:10]} {text[11:19]} UTC"


def to_the_second(text: str) -> str:
    """An ISO time."""
    return f"{text[:19]}Z"


def iso(time: int) -> str:
    digits = "microseconds" if time % MILLISECOND else "milliseconds"
    return (_ZONELESS_EPOCH + time * _MICROSECOND).isoformat("T", digits) + "Z"
