"""Keeping one source connected."""

import random

from agent.config.modbus import ModbusConfig
from agent.config.opcua import OpcuaConfig
from agent.service.clock import Moment
from agent.sources.source import LinkError, Reading, Source
from agent.times import SECOND

FIRST_BACKOFF = SECOND // 4
LONGEST_BACKOFF = 4 * SECOND


def make_source(config: ModbusConfig | OpcuaConfig) -> Source:
    # Imported on demand, so that a gateway pays memory only for the protocols that it uses.
    if isinstance(config, ModbusConfig):
        from agent.sources.modbus.source import ModbusSource

        return ModbusSource(config)
    from agent.sources.opcua.source import OpcuaSource

    return OpcuaSource(config)


class Link:
    """The first reconnect is immediate. When that fails too, the waits between tries grow."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._connected = False
        self._backoff = FIRST_BACKOFF
        self._next_try = 0
        self.failure: str | None = None
        self.drops = 0

    async def read(self, moment: Moment) -> Reading | None:
        """With no reading, `failure` says why."""
        if self._connected:
            if reading := await self._try():
                return reading
            self.drops += 1
        if moment.steady < self._next_try:
            return None
        if reading := await self._try():
            self._backoff, self._next_try = FIRST_BACKOFF, 0
            return reading
        self._next_try = moment.steady + round(self._backoff * random.uniform(0.75, 1))
        self._backoff = min(2 * self._backoff, LONGEST_BACKOFF)
        return None

    async def close(self) -> None:
        self._connected = False
        await self._source.close()

    async def _try(self) -> Reading | None:
        try:
            if not self._connected:
                await self._source.connect()
                self._connected = True
            reading = await self._source.read()
        except LinkError as error:
            self.failure = str(error)
            await self.close()
            return None
        self.failure = None
        return reading
