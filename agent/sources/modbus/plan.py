"""Which requests read a source's tags, and where each value lies in the replies."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agent.config.modbus import BIT_TABLES, MOST_REGISTERS, ModbusTag, Order, Table
from agent.scans import Floats

MOST_BITS = 2_000


class Request(NamedTuple):
    table: Table
    offset: int
    size: int

    def __str__(self) -> str:
        return f"{self.table} offsets {self.offset} to {self.offset + self.size - 1}"


class Plan:
    """Tags that touch share a request. A gap is never read, and a value is never split.

    The replies are laid end to end as 16-bit words, with a word for each bit. An event log is
    read as its counter.
    """

    def __init__(self, tags: Sequence[ModbusTag]) -> None:
        self.requests: list[Request] = []
        self.columns: list[list[int]] = []  # the tags that each request reads
        self.words = 0
        spans = [_span(tag) for tag in tags]
        by_type: dict[str, dict[int, list[int]]] = defaultdict(dict)
        for column in sorted(range(len(tags)), key=spans.__getitem__):
            tag, span = tags[column], spans[column]
            first_word = self._place(span)
            self.columns[-1].append(column)
            places = [2 * first_word + byte for byte in _byte_order(tag.order, span.size)]
            by_type["uint16" if tag.type == "bool" else tag.type][column] = places
        self._groups = [
            (np.dtype(name).newbyteorder(">"), np.array([*members]), np.array([*members.values()]))
            for name, members in by_type.items()
        ]
        self._scales = np.array([tag.scale for tag in tags])

    def decode(self, words: Sequence[int]) -> Floats:
        data = np.array(words, ">u2").view(np.uint8)
        values = np.empty(len(self._scales))
        with np.errstate(invalid="ignore", over="ignore"):  # any bits may come
            for dtype, columns, places in self._groups:
                values[columns] = data[places].view(dtype)[:, 0]
            values *= self._scales
        return values

    def _place(self, span: Request) -> int:
        """Add the span to the last request or a new one, and return its first word."""
        most = MOST_BITS if span.table in BIT_TABLES else MOST_REGISTERS
        end = span.offset + span.size
        last = self.requests[-1] if self.requests else None
        if (
            last is None
            or last.table != span.table
            or span.offset > last.offset + last.size
            or end - last.offset > most
        ):
            last = span._replace(size=0)
            self.requests.append(last)
            self.columns.append([])
        start = self.words - last.size
        self.requests[-1] = last._replace(size=max(last.size, end - last.offset))
        self.words = start + self.requests[-1].size
        return start + span.offset - last.offset


def _span(tag: ModbusTag) -> Request:
    table, offset = tag.address
    return (
        Request(table, offset, tag.size) if tag.counter is None else Request(table, tag.counter, 1)
    )


def _byte_order(order: Order, words: int) -> list[int]:
    """Where each byte of the value lies on the wire, the most significant first."""
    word_order = range(words) if order in ("ABCD", "BADC") else reversed(range(words))
    within = (0, 1) if order in ("ABCD", "CDAB") else (1, 0)
    return [2 * word + byte for word in word_order for byte in within]
