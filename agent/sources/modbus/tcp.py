from pymodbus.framer.base import FramerSocket

from agent.config.modbus import ModbusConfig
from agent.config.registers import Span
from agent.sources.modbus import messages
from agent.sources.modbus.line import Line
from agent.sources.modbus.messages import GarbledError
from agent.sources.modbus.wire import Wire

HEADER_SIZE = 6  # transaction, protocol and length


class TcpLine(Line):
    """pymodbus's client takes a reply of any length, or with transaction 0, so it is not used."""

    def __init__(self, config: ModbusConfig) -> None:
        super().__init__(config)
        self._framer = FramerSocket(False, None)
        self._transaction = 0

    async def _exchange(self, wire: Wire, unit: int, span: Span, patience: float) -> bytes:
        await self._pause()
        self._transaction = self._framer.next_transaction_id(self._transaction)
        request = self._framer.intern_encode(messages.request(unit, span), self._transaction)
        frame = await self._answer(wire, unit, request, patience)
        # A frame that was cut short may have been filled up with the start of another.
        if wire.received.replace(frame, b"") or len(frame) < HEADER_SIZE + messages.EXCEPTION_SIZE:
            raise GarbledError(f"the answer for {span} has the wrong length")
        return messages.words_in(frame[HEADER_SIZE:], unit, span)

    async def _recover(self, unit: int) -> None:
        self.close()

    def _frame_in(self, received: bytes, request: bytes) -> bytes | None:
        if len(received) < HEADER_SIZE:
            return None
        if received[:5] != request[:5]:
            raise GarbledError("the answer is to another request, or is not Modbus TCP")
        size = HEADER_SIZE + received[5]
        return received[:size] if len(received) >= size else None
