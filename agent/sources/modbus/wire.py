"""A socket or a serial port, as bytes that come and go."""

import asyncio
import errno
import os
import termios
from collections.abc import Awaitable

from pymodbus.transport.serialtransport import create_serial_connection

from agent.config.modbus import ModbusConfig
from agent.config.urls import RTU
from agent.sources.source import LinkError, why_unreachable
from agent.times import SECOND

MOST_KEPT = 2_048  # bytes; the longest frame has 260


class Wire(asyncio.Protocol):
    def __init__(self) -> None:
        self.received = b""
        self.is_open = True
        self._loop = asyncio.get_running_loop()
        self._news: asyncio.Future[None] = self._loop.create_future()
        self._deadline = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._transport: asyncio.Transport

    @classmethod
    async def open(cls, config: ModbusConfig) -> "Wire":
        wire, loop, (scheme, host, port) = cls(), asyncio.get_running_loop(), config.address
        try:
            if scheme == RTU:
                parity = str(config.parity)[0].upper()
                wire._transport, _ = await create_serial_connection(
                    loop, lambda: wire, host, config.baud, 8, parity, config.stop_bits
                )
            else:
                async with asyncio.timeout(config.timeout / SECOND):
                    wire._transport, _ = await loop.create_connection(lambda: wire, host, port)
        except (OSError, ValueError, termios.error) as error:
            why = _why_closed(host, error) if scheme == RTU else why_unreachable(error)
            raise LinkError(why) from error
        return wire

    def send(self, frame: bytes) -> None:
        """What has come so far cannot be its answer."""
        self.received = b""
        self._transport.write(frame)

    def more(self, deadline: float) -> Awaitable[None]:
        """Wait for more bytes, until this time of the monotonic clock."""
        if not self.is_open:
            raise ConnectionResetError
        self._news, self._deadline = self._loop.create_future(), deadline
        # One timer serves many requests, as making one costs a fifth of a whole request.
        if not self._timer or self._timer.when() > deadline:
            self._set_timer()
        return self._news

    async def silence(self, seconds: float) -> None:
        """Wait until nothing has come for this long, or far too much has."""
        heard = -1
        while heard < len(self.received):
            heard = len(self.received)
            await asyncio.sleep(seconds)

    def close(self) -> None:
        self.is_open = False
        self._transport.abort()

    def data_received(self, data: bytes) -> None:
        self.received = (self.received + data)[:MOST_KEPT]
        self._wake()

    def connection_lost(self, error: Exception | None) -> None:
        self.is_open = False
        self._wake()

    def _wake(self) -> None:
        if not self._news.done():
            self._news.set_result(None)

    def _set_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self._loop.call_at(self._deadline, self._look_at_the_time)

    def _look_at_the_time(self) -> None:
        self._timer = None
        if self._news.done():
            return
        if self._loop.time() < self._deadline:
            self._set_timer()
        else:
            self._news.set_exception(TimeoutError())


def _why_closed(path: str, error: Exception) -> str:
    why = {
        errno.EACCES: "permission denied; add the user to the port's group, usually dialout",
        errno.EAGAIN: "another program has it open",
        errno.ENOENT: os.strerror(errno.ENOENT),
        errno.EINVAL: "it does not take this baud rate or parity",
    }.get(error.args[0], str(error))
    return f"cannot open {path}: {why}"
