from math import ceil

import numpy as np

from agent.config.modbus import ModbusConfig, ModbusTag
from agent.config.registers import Span
from agent.config.urls import TCP
from agent.sources.event_log import LogCursor
from agent.sources.modbus.decode import Decoder, invalid_values
from agent.sources.modbus.line import Line
from agent.sources.modbus.messages import RefusedError
from agent.sources.modbus.plan import Plan, Request, pieces
from agent.sources.modbus.refusals import Requests
from agent.sources.modbus.rtu import RtuLine
from agent.sources.modbus.tcp import TcpLine
from agent.sources.scaling import Scaling
from agent.sources.source import RETRY_BAD_TAGS, LinkError, Reading


def make_line(config: ModbusConfig) -> Line:
    return TcpLine(config) if config.address.scheme == TCP else RtuLine(config)


class ModbusSource:
    def __init__(self, config: ModbusConfig, line: Line) -> None:
        self._config = config
        self._line = line
        self._hang_ups = line.hang_ups
        self._plan = plan = Plan(config)
        self.requests = Requests(plan, ceil(RETRY_BAD_TAGS / config.interval))
        self._image = bytearray(2 * plan.size)
        self._unread: dict[int, str] = {}
        self._decoder = Decoder(config, plan.places)
        self._scaling = Scaling(config.tags, invalid_values)
        self._discrete = np.array([tag.is_discrete for tag in config.tags])
        self._logs = [
            (c, tag, LogCursor(tag.names)) for c, tag in enumerate(config.tags) if tag.is_log
        ]

    async def read(self) -> Reading:
        try:
            return await self._read()
        except LinkError:
            for _, _, cursor in self._logs:
                cursor.is_in_doubt = True
            raise

    async def _read(self) -> Reading:
        with self._line.scan(self._config.name):
            self._unread = unread = await self.requests.send(self._fetch)
            raw = self._decoder.decode(self._image)
            rings = []
            for column, tag, cursor in self._logs:
                counter, raw[column] = int(raw[column]), 0
                cursor.is_in_doubt |= self._hang_ups != self._line.hang_ups
                if column not in unread and cursor.needs_ring(counter):
                    try:
                        rings.append((tag.name, cursor, counter, *await self._read_ring(tag)))
                    except RefusedError as error:
                        unread[column] = str(error)
        # Cursors move only once nothing can fail, or a broken read would drop events unseen.
        events = {
            name: cursor.from_ring(counter, ring, after, 2**16)
            for name, cursor, counter, ring, after in rings
        }
        if unread:
            raw[list(unread)] = np.nan
        problems = {self._config.tags[column].name: why for column, why in unread.items()}
        interrupted, self._hang_ups = self._hang_ups != self._line.hang_ups, self._line.hang_ups
        values = self._scaling.apply(raw, problems)
        return Reading(values, self._discrete, events, problems, interrupted)

    async def close(self) -> None:
        self._line.leave(self._config.name)

    async def ask(self, span: Span) -> bytes:
        return await self._line.ask(self._config, span)

    def words(self, column: int) -> bytes | None:
        """A tag's, if the last read got them."""
        if column in self._unread:
            return None
        start = 2 * self._plan.places[column]
        return bytes(self._image[start : start + 2 * self._config.tags[column].polled.size])

    async def _fetch(self, request: Request) -> None:
        words = await self._line.ask(self._config, request.span)
        self._image[2 * request.at : 2 * request.at + len(words)] = words

    async def _read_ring(self, tag: ModbusTag) -> tuple[list[int], int]:
        """The ring, and the counter as it stands after it."""
        spans = [*pieces(tag.span, self._config.max_registers), tag.polled]
        words = b"".join([await self.ask(span) for span in spans])
        swapped = self._config.order_of(tag) in ("BADC", "DCBA")
        *codes, counter = np.frombuffer(words, "<u2" if swapped else ">u2").tolist()
        return codes, counter
