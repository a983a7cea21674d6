"""An RTU answer does not say which request it belongs to, so the line must be kept in step."""

from pymodbus.framer.base import FramerRTU

from agent.config.modbus import ModbusConfig
from agent.config.registers import Span
from agent.sources.modbus import messages
from agent.sources.modbus.line import Line
from agent.sources.modbus.messages import GarbledError
from agent.sources.modbus.pacing import BRIEFEST
from agent.sources.modbus.wire import Wire

CRC_SIZE, REQUEST_SIZE = 2, 8
GAP_BYTES, SHORTEST_GAP = 3.5, 0.00175  # between frames, by the specification
IDLE_NOISE = b"\x00\xff"  # what an unbiased RS-485 line gives as its driver turns on or off


def byte_time(config: ModbusConfig) -> float:
    """In seconds; 0 where the serial side is out of sight."""
    return (9 + (config.parity != "none") + config.stop_bits) / config.baud if config.baud else 0


def frame_gap(config: ModbusConfig) -> float:
    return max(GAP_BYTES * byte_time(config), SHORTEST_GAP)


def wire_time(config: ModbusConfig, span: Span) -> float:
    """Of a request and its answer."""
    return (REQUEST_SIZE + messages.reply_size(span) + CRC_SIZE) * byte_time(config)


class RtuLine(Line):
    def __init__(self, config: ModbusConfig) -> None:
        super().__init__(config)
        self._framer = FramerRTU(False, None)
        self._out_of_step: set[int] = set()
        self._last_frame = b""
        self._answers: dict[bytes, bytes] = {}  # the last to each request

    async def _exchange(self, wire: Wire, unit: int, span: Span, patience: float) -> bytes:
        request = self._framer.intern_encode(messages.request(unit, span), 0)
        patience += wire_time(self._config, span)
        await self._pause()
        if _is_more_than_noise(wire.received):
            self._out_of_step |= self._pacing.units_heard
            await wire.silence(BRIEFEST)
        if unit in self._out_of_step:
            # This answer may be a late one. If so, the next times out, or has a third on its heels.
            await self._answer(wire, unit, request, patience)
            await wire.silence(frame_gap(self._config))
            await self._pause()
        frame = await self._answer(wire, unit, request, patience)
        # The frame before once more, and news for this request: it may be a duplicate.
        suspect = frame == self._last_frame and frame != self._answers.get(request)
        self._last_frame = self._answers[request] = frame
        doubt = suspect or unit in self._out_of_step
        await wire.silence(
            min(self._pacing.usual_wait, patience) if doubt else frame_gap(self._config)
        )
        rest, wire.received = wire.received.partition(frame)[2], b""
        if _is_more_than_noise(rest.replace(frame, b"")):
            raise GarbledError(f"more than one answer came for {span}")
        self._out_of_step.discard(unit)
        return messages.words_in(frame[:-CRC_SIZE], unit, span)

    async def _recover(self, unit: int) -> None:
        self._out_of_step.add(unit)
        if self._wire and self._config.baud:
            await self._wire.silence(max(BRIEFEST, frame_gap(self._config)))
            self._wire.received = b""
        else:
            self.close()

    def _frame_in(self, received: bytes, request: bytes) -> bytes | None:
        received = received.lstrip(IDLE_NOISE)
        if self._config.local_echo:
            if not request.startswith(received[:REQUEST_SIZE]):
                raise GarbledError("the request was not echoed, though local_echo is set")
            received = received[REQUEST_SIZE:].lstrip(IDLE_NOISE)
        if received.startswith(request):
            raise GarbledError("the adapter echoes each request; set local_echo = true")
        if len(received) < messages.EXCEPTION_SIZE:
            return None
        size = 3 + (0 if received[1] & messages.FAILED else received[2])
        body, crc = received[:size], received[size : size + CRC_SIZE]
        if len(crc) == CRC_SIZE and FramerRTU.check_CRC(body, int.from_bytes(crc)):
            return body + crc
        if len(crc) < CRC_SIZE or request.startswith(received):
            return None
        raise GarbledError("the answer has a wrong CRC; check baud, parity and the wiring")


def _is_more_than_noise(data: bytes) -> bool:
    return len(data.strip(IDLE_NOISE)) > 2
