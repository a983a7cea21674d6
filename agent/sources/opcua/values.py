"""What an OPC UA value means to the agent."""

from collections.abc import Sequence
from typing import Any

from asyncua import ua

Result = ua.DataValue | float | bool  # bare where it is good

_SEVERITY = 0xC000_0000  # the other bits of a good status only add information
_OVERFLOW = 0x480
_UNKNOWN_NODE = (ua.StatusCodes.BadNodeIdUnknown, ua.StatusCodes.BadNodeIdInvalid)
_COUNTER_WRAP = {
    ua.VariantType.Int16: 2**16,
    ua.VariantType.UInt16: 2**16,
    ua.VariantType.Int32: 2**32,
    ua.VariantType.UInt32: 2**32,
}


class UnusableError(Exception):
    """The value has a bad status or the wrong type."""


def number(result: Result, index: Sequence[int] = ()) -> float:
    value = good(result)
    for place in index:
        if not isinstance(value, list | bytes) or place >= len(value):
            raise UnusableError(f"the value has no element at index {place}")
        value = value[place]
    if isinstance(value, int | float):
        return value
    if isinstance(value, list):
        raise UnusableError(f"the value is an array of {len(value)}: give the tag an index")
    raise UnusableError("the value is not a number or a boolean")


def integers(result: ua.DataValue) -> list[int]:
    value = good(result)
    if not (isinstance(value, list) and len(value) >= 2 and isinstance(value[0], int)):
        raise UnusableError("an event log's node must be an array of integers")
    return value


def counter(result: Result) -> tuple[int, int]:
    """The count, and where it wraps to 0."""
    value = number(result)
    variant = result.Value if isinstance(result, ua.DataValue) else None
    if variant is None or not (wrap := _COUNTER_WRAP.get(variant.VariantType)):
        raise UnusableError("an event log's counter must be a 16-bit or 32-bit integer")
    return int(value) % wrap, wrap


def good(result: Result) -> Any:
    if not isinstance(result, ua.DataValue):
        return result
    if result.StatusCode is not None and result.StatusCode.value & _SEVERITY:
        code = ua.UInt32(result.StatusCode.value & 0xFFFF_0000)
        raise UnusableError(f"the server says {ua.StatusCode(code).name}")
    return result.Value.Value if result.Value else None


def gist(result: ua.DataValue) -> str:
    """Equal for results that mean the same."""
    try:
        return repr(good(result))
    except UnusableError:
        return "bad"


def is_unknown(result: ua.DataValue) -> bool:
    return result.StatusCode is not None and result.StatusCode.value in _UNKNOWN_NODE


def follows_an_overflow(result: ua.DataValue) -> bool:
    return result.StatusCode is not None and result.StatusCode.value & _OVERFLOW == _OVERFLOW
