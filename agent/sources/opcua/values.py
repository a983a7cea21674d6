"""What an OPC UA value means to the agent."""

from typing import Any

from asyncua import ua

_SEVERITY = 0xC000_0000  # the other bits of a good status only add information
_COUNTER_WRAP = {
    ua.VariantType.Int16: 2**16,
    ua.VariantType.UInt16: 2**16,
    ua.VariantType.Int32: 2**32,
    ua.VariantType.UInt32: 2**32,
}


class UnusableError(Exception):
    """The value has a bad status or the wrong type."""


def number(result: ua.DataValue) -> float:
    value = _good(result)
    if not isinstance(value, int | float):
        raise UnusableError("the value is not a single number or boolean")
    return value


def integers(result: ua.DataValue) -> list[int]:
    value = _good(result)
    if not (isinstance(value, list) and len(value) >= 2 and isinstance(value[0], int)):
        raise UnusableError("an event log's node must be an array of integers")
    return value


def counter(result: ua.DataValue) -> tuple[int, int]:
    """The count, and where it wraps to 0."""
    value = _good(result)
    if result.Value is None or not (wrap := _COUNTER_WRAP.get(result.Value.VariantType)):
        raise UnusableError("an event log's counter must be a 16-bit or 32-bit integer")
    return int(number(result) if isinstance(value, list) else value) % wrap, wrap


def _good(result: ua.DataValue) -> Any:
    if result.StatusCode is not None and result.StatusCode.value & _SEVERITY:
        raise UnusableError(f"the server says {result.StatusCode.name}")
    return result.Value.Value if result.Value else None
