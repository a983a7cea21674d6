"""What a stock client costs that only reads the same tags.

python -m benchmarks.stock CONFIG SECONDS
"""

import asyncio
import sys
import tomllib
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

INTERVAL = 0.1
DOUBLES_IN_A_REQUEST = 31

Read = Callable[[], Awaitable[object]]


async def modbus(source: dict[str, Any]) -> Read:
    from pymodbus.client import AsyncModbusTcpClient

    client = AsyncModbusTcpClient("127.0.0.1", port=urlsplit(source["url"]).port or 502)
    await client.connect()

    async def read() -> None:
        for first in range(0, len(source["tags"]), DOUBLES_IN_A_REQUEST):
            count = min(DOUBLES_IN_A_REQUEST, len(source["tags"]) - first)
            reply = await client.read_holding_registers(4 * first, count=4 * count)
            client.convert_from_registers(reply.registers, client.DATATYPE.FLOAT64)

    return read


async def opcua(source: dict[str, Any]) -> Read:
    from asyncua import Client

    client = Client(source["url"])
    await client.connect()
    nodes = [client.get_node(tag["node"]) for tag in source["tags"]]
    return lambda: client.read_attributes(nodes)


async def main(source: dict[str, Any], seconds: float) -> None:
    read = await (modbus if source["url"].startswith("modbus") else opcua)(source)
    loop = asyncio.get_running_loop()
    start = loop.time()
    for scan in range(round(seconds / INTERVAL)):
        await asyncio.sleep(start + scan * INTERVAL - loop.time())
        await read()


if __name__ == "__main__":
    asyncio.run(main(tomllib.loads(Path(sys.argv[1]).read_text())["source"][0], float(sys.argv[2])))
