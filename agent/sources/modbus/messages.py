"""The four read requests, and what may answer them. There is no other request."""

from functools import lru_cache
from typing import Any

import numpy as np
from pymodbus.pdu import data_message

from agent.config.registers import BIT_TABLES, Span, Table
from agent.sources.source import LinkError

FAILED = 0x80  # added to the function code in an exception
EXCEPTION_SIZE = 3
REQUESTS_REMEMBERED = 4_096

_REQUESTS: dict[Table, Any] = {
    "coil": data_message.PDUreadCoils,
    "discrete": data_message.PDUreadDiscreteInputs,
    "holding": data_message.PDUreadHoldingRegisters,
    "input": data_message.PDUreadInputRegisters,
}
_EXCEPTIONS = {
    1: "illegal function",
    2: "illegal data address",
    3: "illegal data value",
    4: "device failure",
    6: "device busy",
    10: "the gateway has no path to it",
    11: "it does not answer the gateway",
}


class RefusedError(Exception):
    """The device answered a request with an exception."""

    def __init__(self, code: int, span: Span) -> None:
        super().__init__(f"Modbus exception {code} ({_EXCEPTIONS.get(code, 'unknown')}) for {span}")
        self.is_lasting = code in (1, 2, 3)
        self.is_about_the_span = code in (2, 3)


class GarbledError(LinkError):
    """Bytes came, but not the answer to the request."""


@lru_cache(REQUESTS_REMEMBERED)
def request(unit: int, span: Span) -> bytes:
    """From the unit to the count."""
    return bytes(
        _REQUESTS[span.table](True, unit, 0, address=span.offset, count=span.size).to_bytes()
    )


def reply_size(span: Span) -> int:
    """From the unit to the last byte of data."""
    return 3 + (-(-span.size // 8) if span.table in BIT_TABLES else 2 * span.size)


def words_in(reply: bytes, unit: int, span: Span) -> bytes:
    """The big-endian words of a reply, with a word for each bit."""
    function = _REQUESTS[span.table].function_code
    if len(reply) == EXCEPTION_SIZE and reply[:2] == bytes([unit, function | FAILED]):
        if reply[2] in (10, 11):
            raise LinkError(f"unit {unit}: {_EXCEPTIONS[reply[2]]}")
        raise RefusedError(reply[2], span)
    if reply[:2] != bytes([unit, function]):
        raise GarbledError(f"the answer for {span} is of another unit or function")
    if not len(reply) == 3 + reply[2] == reply_size(span):
        raise GarbledError(f"the answer for {span} has the wrong length")
    if span.table not in BIT_TABLES:
        return reply[3:]
    bits = np.unpackbits(np.frombuffer(reply, np.uint8)[3:], count=span.size, bitorder="little")
    return bits.astype(">u2").tobytes()
