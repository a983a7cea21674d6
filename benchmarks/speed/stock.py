"""A stock client that only reads and converts the tags of a config's first source, until killed.

python stock.py CONFIG
"""

import asyncio
import sys
import tomllib
from collections.abc import Awaitable, Callable
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

INTERVAL = 0.1
FLOATS_IN_A_REQUEST = 62

Read = Callable[[], Awaitable[object]]


async def modbus(source: dict[str, Any]) -> Read:
    from pymodbus.client import AsyncModbusTcpClient

    client = AsyncModbusTcpClient("127.0.0.1", port=urlsplit(source["url"]).port or 502)
    await client.connect()

    async def read() -> None:
        for first in range(0, len(source["tags"]), FLOATS_IN_A_REQUEST):
            floats = min(FLOATS_IN_A_REQUEST, len(source["tags"]) - first)
            reply = await client.read_holding_registers(2 * first, count=2 * floats)
            client.convert_from_registers(reply.registers, client.DATATYPE.FLOAT32)

    return read


async def opcua(source: dict[str, Any]) -> Read:
    from asyncua import Client

    client = Client(source["url"])
    await client.connect()
    nodes = [client.get_node(tag["node"]) for tag in source["tags"]]
    return lambda: client.read_attributes(nodes)


async def main(source: dict[str, Any]) -> None:
    read = await (modbus if source["url"].startswith("modbus") else opcua)(source)
    loop = asyncio.get_running_loop()
    start = loop.time()
    print("connected", file=sys.stderr)
    for scan in count():
        await asyncio.sleep(start + scan * INTERVAL - loop.time())
        await read()


if __name__ == "__main__":
    asyncio.run(main(tomllib.loads(Path(sys.argv[1]).read_text())["source"][0]))
