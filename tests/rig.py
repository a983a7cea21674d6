"""`agent run` as a process of its own, against a tank whose sensor can be attacked at will."""

import asyncio
import os
import random
import re
import sys
from contextlib import asynccontextmanager, suppress

import tomlkit

from tests.device import Device
from tests.helpers import AGENT, ROOT

FIXTURES = ROOT / "tests/fixtures"
TANK_MODEL = FIXTURES / "format-1/tank.model"


async def until(condition, seconds=60):
    async with asyncio.timeout(seconds):
        while not (result := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    return result


class Tank(Device):
    """A level of 500 with noise, and a pump that runs for five polls in ten."""

    def __init__(self):
        super().__init__()
        self.bias, self._polls, self._noise = 0, 0, random.Random(0)
        self.before_reply = self._move

    async def _move(self, *request):
        self._polls += 1
        self.requests.clear()
        level = round(self._noise.gauss(500, 5)) + self.bias
        self.holding.update({0: level, 1: self._polls // 5 % 2})

    def config(self, model=TANK_MODEL, **more):
        tags = [
            {"name": name, "table": "holding", "offset": offset, "type": "uint16"}
            for offset, name in enumerate(("level", "pump"))
        ]
        # On a busy machine the pump's timing is no test of anything.
        area = {"name": "tank", "muted": ["pump"]} | ({"model": str(model)} if model else {})
        source = {"name": "plc", "url": self.url, "interval": "20ms", "timeout": "10s"}
        return {
            "gateway": {"name": "gw1"},
            "source": [source | {"tags": tags}],
            "area": [area],
        } | more


class Running:
    def __init__(self, process, tank):
        self.process, self._tank, self.log = process, tank, ""
        self.reader = asyncio.create_task(self._read())

    def announced(self, state="alert", kind=r"\w+"):
        """The uids, in order."""
        return re.findall(rf"\] {state} (?:id|stored)=\S+ kind={kind} .* uid=(\w{{32}})", self.log)

    async def says(self, text):
        await until(lambda: text in self.log or self.reader.done())
        assert text in self.log, self.log

    async def attack(self, is_ended=True):
        """Returns the alert's uid."""
        before = len(self.announced(kind="sensor"))
        self._tank.bias = 300
        uid = (await until(lambda: self.announced(kind="sensor")[before:]))[0]
        if is_ended:
            await self.calm(uid)
        return uid

    async def calm(self, uid):
        self._tank.bias = 0
        await until(lambda: uid in self.announced("alert ended"))

    async def _read(self):
        async for line in self.process.stderr:
            self.log += line.decode()


@asynccontextmanager
async def running(folder, tank, config=None, prefix=(), **environment):
    """It is stopped at the end, unless it has ended already."""
    if config:
        (folder / "agent.toml").write_text(tomlkit.dumps(config))
    process = await asyncio.create_subprocess_exec(
        *prefix,
        *(*AGENT, "run", "--config", folder / "agent.toml"),
        stderr=asyncio.subprocess.PIPE,
        env=os.environ | environment,
    )
    agent = Running(process, tank)
    try:
        yield agent
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        await agent.reader
        await process.wait()
        print(agent.log, file=sys.stderr)
    assert "Traceback" not in agent.log
