from collections.abc import Sequence
from urllib.parse import urlsplit

import numpy as np
from pymodbus.client import AsyncModbusTcpClient
from pymodbus.exceptions import ModbusException
from pymodbus.pdu import PDUexception

from agent.config.modbus import BIT_TABLES, ModbusConfig, ModbusTag
from agent.sources.event_log import LogCursor
from agent.sources.modbus.plan import Plan, Request
from agent.sources.source import LinkError, Reading
from agent.times import SECOND, format_duration

DEFAULT_PORT = 502

_EXCEPTIONS = {
    1: "illegal function",
    2: "illegal data address",
    3: "illegal data value",
    4: "device failure",
    6: "device busy",
    10: "the gateway has no path to the unit",
    11: "the unit does not answer the gateway",
}


class RefusedError(Exception):
    """The device answered a request with an exception."""


class ModbusSource:
    def __init__(self, config: ModbusConfig) -> None:
        self._config = config
        self._plan = Plan(config.tags)
        self._discrete = np.array([t.type == "bool" or t.kind == "discrete" for t in config.tags])
        self._logs = [
            (c, tag, LogCursor(tag.names)) for c, tag in enumerate(config.tags) if tag.is_log
        ]
        url = urlsplit(config.url)
        # pymodbus neither retries nor reconnects: a late reply must not pass for the next one.
        self._client = client = AsyncModbusTcpClient(
            str(url.hostname),
            port=url.port or DEFAULT_PORT,
            timeout=config.timeout / SECOND,
            retries=0,
            reconnect_delay=0,
        )
        self._functions = {
            "coil": client.read_coils,
            "discrete": client.read_discrete_inputs,
            "holding": client.read_holding_registers,
            "input": client.read_input_registers,
        }

    async def connect(self) -> None:
        if not await self._client.connect():
            raise LinkError("cannot connect; check the address, the port and the network")

    async def close(self) -> None:
        self._client.close()

    async def read(self) -> Reading:
        words: list[int] = []
        refused: dict[int, str] = {}
        for request, columns in zip(self._plan.requests, self._plan.columns, strict=True):
            try:
                words += await self._ask(request)
            except RefusedError as error:
                words += [0] * request.size
                refused |= dict.fromkeys(columns, str(error))
        values = self._plan.decode(words)

        rings = []
        for column, tag, cursor in self._logs:
            counter, values[column] = int(values[column]), 0
            if column not in refused and counter != cursor.counter:
                try:
                    rings.append((tag.name, cursor, counter, *await self._read_ring(tag)))
                except RefusedError as error:
                    refused[column] = str(error)
        # Cursors move only once nothing can fail, or a broken read would drop events unseen.
        events = {
            name: cursor.from_ring(counter, ring, after, 2**16)
            for name, cursor, counter, ring, after in rings
        }
        values[list(refused)] = np.nan
        problems = {self._config.tags[column].name: why for column, why in refused.items()}
        return Reading(values, self._discrete, events, problems)

    async def _read_ring(self, tag: ModbusTag) -> tuple[list[int], int]:
        """The ring, and the counter as it stands after it."""
        table, offset = tag.address
        ring = await self._ask(Request(table, offset, tag.size))
        after = await self._ask(Request(table, tag.counter or 0, 1))
        words = np.array([*ring, *after], np.uint16)
        *codes, counter = (words.byteswap() if tag.order in ("BADC", "DCBA") else words).tolist()
        return codes, counter

    async def _ask(self, request: Request) -> Sequence[int]:
        try:
            reply = await self._functions[request.table](
                request.offset, count=request.size, device_id=self._config.unit
            )
        except ModbusException as error:
            if not self._client.connected:
                raise LinkError("the connection was closed") from error
            raise LinkError(
                f"unit {self._config.unit} gave no valid answer "
                f"within {format_duration(self._config.timeout)}"
            ) from error
        if isinstance(reply, PDUexception):
            meaning = _EXCEPTIONS.get(reply.exception_code, "unknown")
            raise RefusedError(f"Modbus exception {reply.exception_code} ({meaning}) for {request}")
        # pymodbus takes a reply of any length for a success. Bits come in whole bytes.
        bits = request.table in BIT_TABLES
        data = reply.bits if bits else reply.registers
        if len(data) != (-(-request.size // 8) * 8 if bits else request.size):
            raise LinkError(f"the answer for {request} has the wrong length")
        return data[: request.size]
