"""Reads on the wire. asyncua's objects for each node would be most of what a poll costs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from struct import Struct

from asyncua import ua
from asyncua.common.utils import Buffer
from asyncua.ua.ua_binary import (
    Primitives,
    nodeid_from_binary,
    struct_from_binary,
    struct_to_binary,
)

from agent.sources.opcua.values import Result

# Integers are not among these, as a counter needs its type.
_NUMBERS = {ua.VariantType.Boolean: "?", ua.VariantType.Float: "f", ua.VariantType.Double: "d"}
# A DataValue's first byte has a bit for its value, its status and each of its two timestamps.
# The second is the value's type.
_FORMS = {
    bytes([1 | status << 1 | source << 2 | server << 3, kind.value]): Struct(
        f"<2x{code}{'I' * status}{'8x' * (source + server)}"
    )
    for kind, code in _NUMBERS.items()
    for status, source, server in product((0, 1), repeat=3)
}


class EncodedBytes(bytes):
    """asyncua finds the encoder of a field among its primitives, by the name of its type."""

    pack = bytes


Primitives.EncodedBytes = EncodedBytes  # type: ignore[attr-defined]


@dataclass
class ReadRequest:
    TypeId: ua.NodeId
    RequestHeader: ua.RequestHeader
    MaxAge: ua.Double
    TimestampsToReturn: ua.TimestampsToReturn
    Count: ua.Int32
    NodesToRead: EncodedBytes


@dataclass
class _Diagnostics:
    DiagnosticInfos: list[ua.DiagnosticInfo]


def encode(node: ua.NodeId) -> bytes:
    return struct_to_binary(ua.ReadValueId(node, ua.AttributeIds.Value))


def read_request(nodes: Sequence[bytes]) -> ReadRequest:
    """It asks for no timestamps, as a PLC's clock may say anything."""
    return ReadRequest(
        ua.ReadRequest().TypeId,
        ua.RequestHeader(),
        ua.Double(0),
        ua.TimestampsToReturn.Neither,
        ua.Int32(len(nodes)),
        EncodedBytes(b"".join(nodes)),
    )


def read_results(answer: Buffer) -> list[ua.DataValue]:
    response: ua.ReadResponse = struct_from_binary(ua.ReadResponse, answer)
    response.ResponseHeader.ServiceResult.check()
    return response.Results or []


def bare_results(answer: Buffer) -> list[Result]:
    """A good number is given as it is. asyncua decodes whatever else comes."""
    nodeid_from_binary(answer)
    struct_from_binary(ua.ResponseHeader, answer).ServiceResult.check()
    count, results = Primitives.Int32.unpack(answer), list[Result]()
    data, at = bytes(answer), 0
    for _ in range(count):
        if form := _FORMS.get(data[at : at + 2]):
            value, *status = form.unpack_from(data, at)
            if not any(status):
                results.append(value)
                at += form.size
                continue
        rest = Buffer(data, at)
        results.append(struct_from_binary(ua.DataValue, rest))
        at = len(data) - len(rest)
    struct_from_binary(_Diagnostics, Buffer(data, at))  # which an answer that was cut short lacks
    return results
