from typing import Any, Protocol

from agent.scans import Block

HOST = "127.0.0.1"


class Server(Protocol):
    async def start(self, port: int) -> None:
        """Listen on the port, or on any free one for 0."""

    async def stop(self) -> None: ...

    async def restart(self) -> None:
        """Empty the event logs, as a restart does. Connections are for a relay to break."""

    async def publish(self, scan: Block) -> None: ...

    def source_config(self) -> dict[str, Any]:
        """The keys of a [[source]] that reads all of this server."""
