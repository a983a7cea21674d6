"""One connection, which the units and sources at its address take turns on."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from agent.config.modbus import ModbusConfig
from agent.config.registers import Span
from agent.sources.modbus.messages import GarbledError
from agent.sources.modbus.pacing import Pacing
from agent.sources.modbus.wire import Wire
from agent.sources.source import LinkError
from agent.times import SECOND, format_duration


class Line(ABC):
    def __init__(self, config: ModbusConfig) -> None:
        self._config = config
        self._turn = asyncio.Lock()
        self._wire: Wire | None = None
        self._free_at = 0.0
        self._scans = 0
        self._users: set[str] = set()
        self._pacing = Pacing()
        self.hang_ups = 0

    async def ask(self, source: ModbusConfig, span: Span) -> bytes:
        """The span's words. Raises RefusedError or LinkError."""
        unit, timeout = source.unit, source.timeout / SECOND
        async with self._turn:
            if not (patience := self._pacing.patience(unit, timeout)):
                raise _unanswered(source, span)
            try:
                return await self._ask_again_after_a_hang_up(unit, span, patience)
            except ConnectionResetError:
                self.hang_ups += 1
                self.close()
                raise LinkError("the connection was closed") from None
            except TimeoutError:
                self._pacing.unanswered(unit, timeout, patience)
                await self._recover(unit)
                raise _unanswered(source, span) from None
            except GarbledError:
                await self._recover(unit)
                raise
            except asyncio.CancelledError:
                self.close()
                raise

    @contextmanager
    def scan(self, source: str) -> Iterator[None]:
        self._users.add(source)
        self._scans += 1
        try:
            yield
        finally:
            self._scans -= 1
            if self._config.close_after_scan and not self._scans:
                self.close()

    def leave(self, source: str) -> None:
        self._users.discard(source)
        if not self._users:
            self.close()

    def close(self) -> None:
        if self._wire:
            self._wire.close()
            self._wire = None

    @abstractmethod
    async def _exchange(self, wire: Wire, unit: int, span: Span, patience: float) -> bytes:
        """Send the request, and return the words of its answer."""

    @abstractmethod
    def _frame_in(self, received: bytes, request: bytes) -> bytes | None:
        """None while it is not whole."""

    @abstractmethod
    async def _recover(self, unit: int) -> None:
        """See to it that a late answer is not taken for the next."""

    async def _ask_again_after_a_hang_up(self, unit: int, span: Span, patience: float) -> bytes:
        """Some devices close an idle connection, and some close it after each answer."""
        if self._wire:
            try:
                if self._wire.is_open:
                    return await self._exchange(self._wire, unit, span, patience)
            except ConnectionResetError:
                pass
            self.hang_ups += 1
            self.close()
        self._wire = wire = await Wire.open(self._config)
        self._hold(self._config.connect_pause)
        return await self._exchange(wire, unit, span, patience)

    async def _pause(self) -> None:
        if (left := self._free_at - monotonic()) > 0:
            await asyncio.sleep(left)

    def _hold(self, pause: int | None) -> None:
        if pause:
            self._free_at = max(self._free_at, monotonic() + pause / SECOND)

    async def _answer(self, wire: Wire, unit: int, request: bytes, patience: float) -> bytes:
        """Send a request, and return the frame that comes back."""
        start = monotonic()
        wire.send(request)
        try:
            await wire.more(start + patience)
            while not (frame := self._frame_in(wire.received, request)):
                await wire.more(start + patience)
        finally:
            self._hold(self._config.request_pause)
        self._pacing.answered(unit, monotonic() - start)
        return frame


def _unanswered(source: ModbusConfig, span: Span) -> LinkError:
    timeout = format_duration(source.timeout)
    return LinkError(f"unit {source.unit} gave no valid answer within {timeout}, for {span}")
