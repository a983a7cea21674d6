import asyncio
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from pymodbus import FramerType
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from agent.config.urls import RTU_OVER_TCP, TCP
from agent.scans import Block
from simulators.servers import ring
from simulators.servers.server import HOST
from simulators.simulation import Signal

UNIT = 1
WRITE_COILS, WRITE_REGISTERS = 15, 16


class ModbusServer:
    """Bits are coils. Numbers, and each log's counter and ring, are holding registers."""

    def __init__(self, signals: Sequence[Signal], rtu: bool = False) -> None:
        self._framer = FramerType.RTU if rtu else FramerType.SOCKET
        self._scheme = RTU_OVER_TCP if rtu else TCP
        self._signals = signals
        self._rings = {signal.name: ring.Ring(signal) for signal in signals if signal.type == "log"}
        self._tags: list[dict[str, Any]] = []
        coils, registers, kinds = 0, 0, list[str]()
        for signal in signals:
            if signal.type == "bool":
                tag = {"table": "coil", "offset": coils, "type": "bool"}
                coils += 1
            elif signal.type == "log":
                tag = {"table": "holding", "offset": registers + 1, "type": "uint16"}
                tag |= {"counter": registers, "length": ring.LENGTH}
                tag |= self._rings[signal.name].tag_config()
                registers += 1 + ring.LENGTH
                kinds += ["uint16"] * (1 + ring.LENGTH)
            else:
                tag = {"table": "holding", "offset": registers, "type": signal.type}
                registers += np.dtype(signal.type).itemsize // 2
                kinds.append(signal.type)
            self._tags.append({"name": signal.name} | tag)
        self._fields = np.dtype([("", kind) for kind in kinds]).newbyteorder(">")
        self._device = SimDevice(
            UNIT, (_bits(coils), _bits(0), _registers(registers), _registers(0))
        )

    async def start(self, port: int) -> None:
        self._server = ModbusTcpServer(self._device, framer=self._framer, address=(HOST, port))
        await self._server.serve_forever(background=True)
        self.port = cast(asyncio.Server, self._server.transport).sockets[0].getsockname()[1]

    async def stop(self) -> None:
        await self._server.shutdown()

    async def restart(self) -> None:
        for log in self._rings.values():
            log.clear()

    async def publish(self, scan: Block) -> None:
        coils: list[bool] = []
        fields: list[float] = []
        for signal, value in zip(self._signals, scan.values[0].tolist(), strict=True):
            if signal.type == "bool":
                coils.append(bool(value))
            elif log := self._rings.get(signal.name):
                log.add(scan.entries)
                fields += [log.counter, *log.slots]
            else:
                fields.append(value)
        if coils:
            await self._server.async_setValues(UNIT, WRITE_COILS, 0, coils)
        if fields:
            words = np.array([tuple(fields)], self._fields).view(">u2").tolist()
            await self._server.async_setValues(UNIT, WRITE_REGISTERS, 0, words)

    def source_config(self) -> dict[str, Any]:
        return {"url": f"{self._scheme}://{HOST}:{self.port}", "unit": UNIT, "tags": self._tags}


def _bits(count: int) -> list[SimData]:
    return [SimData(0, values=[False] * max(count, 1), datatype=DataType.BITS)]


def _registers(count: int) -> list[SimData]:
    return [SimData(0, count=max(count, 1), values=0, datatype=DataType.REGISTERS)]
