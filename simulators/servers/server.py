from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any, Literal, Protocol

from agent.errors import UserError
from agent.scans import Block
from simulators.simulation import Signal

HOST = "127.0.0.1"

ProtocolName = Literal["modbus", "opcua"]


class Server(Protocol):
    async def start(self, port: int) -> None:
        """Listen on the port, or on any free one for 0."""

    async def stop(self) -> None: ...

    async def publish(self, scan: Block) -> None: ...

    def source_config(self) -> dict[str, Any]:
        """The keys of a [[source]] that reads all of this server."""


@asynccontextmanager
async def serving(
    protocol: ProtocolName, signals: Sequence[Signal], port: int = 0
) -> AsyncIterator[Server]:
    server: Server
    if protocol == "modbus":
        from simulators.servers.modbus import ModbusServer

        server = ModbusServer(signals)
    else:
        from simulators.servers.opcua import OpcuaServer

        server = OpcuaServer(signals)
    try:
        await server.start(port)
    except (OSError, RuntimeError) as error:
        raise UserError(f"cannot listen on {HOST}:{port}. Choose another with --port.") from error
    try:
        yield server
    finally:
        await server.stop()
