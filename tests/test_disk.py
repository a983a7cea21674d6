"""A real file system that is full or read-only: a small one, in a namespace of the test's own."""

import asyncio
import json
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.agents import rows
from tests.helpers import AGENT, ROOT
from tests.peers import libmodbus
from tests.rig import running, until


class Disk:
    def __init__(self, folder, pid):
        self.inside, self.outside = folder, Path(f"/proc/{pid}/root{folder}")
        self.enter = ("nsenter", f"--target={pid}", "--user", "--mount", "--preserve-credentials")
        self.store = {"path": str(folder / "agent.db")}

    async def do(self, *command):
        whole = [*self.enter, *command]
        return await asyncio.to_thread(subprocess.run, whole, capture_output=True, text=True)

    async def status(self):
        done = await self.do(*AGENT, "status", "--json", "--db", self.store["path"])
        return done.returncode, json.loads(done.stdout)

    def fill(self):
        with suppress(OSError), (self.outside / "hog").open("wb", buffering=0) as hog:
            while True:
                hog.write(bytes(4096))

    def uids(self, folder):
        copy = shutil.copy(self.outside / "agent.db", folder)
        return {uid for (uid,) in rows(copy, "SELECT uid FROM alerts")}


@pytest.fixture
def disk(tmp_path):
    libmodbus.need("unshare", "nsenter")
    (folder := tmp_path / "disk").mkdir()
    script = f"mount -t tmpfs -o size=6m none {folder} && echo mounted && exec cat"
    with libmodbus.running("unshare", "--map-root-user", "--mount", "sh", "-c", script) as holder:
        if not holder.stdout.readline():
            pytest.skip("this machine allows no user namespaces")
        yield Disk(folder, holder.pid)


async def test_on_a_full_disk_the_agent_detects_says_so_and_recovers(tmp_path, tank, disk):
    async with running(tmp_path, tank, tank.config(store=disk.store), disk.enter) as agent:
        await agent.says("connected")
        first = await agent.attack()
        disk.fill()
        await agent.says("cannot write to the database")
        second = await agent.attack()
        assert "alert stored=False" in agent.log
        code, status = await disk.status()
        assert (code, status["store"]["failure"]) == (2, "database or disk is full")
        listed = await disk.do(*AGENT, "alerts", "--json", "--db", disk.store["path"])
        assert json.loads(listed.stdout)
        (disk.outside / "hog").unlink()
        await agent.says("being written again")
    assert agent.process.returncode == 0
    assert {first, second} <= disk.uids(tmp_path)
    assert agent.log.count("cannot write") == agent.announced().count(second) == 1


@pytest.mark.parametrize("fault", ["full", "read-only"])
async def test_the_agent_starts_on_a_disk_that_it_cannot_write_to(tmp_path, tank, disk, fault):
    async with running(tmp_path, tank, tank.config(store=disk.store), disk.enter) as agent:
        await agent.says("connected")
    disk.fill() if fault == "full" else await disk.do("mount", "-o", "remount,ro", disk.inside)
    async with running(tmp_path, tank, prefix=disk.enter) as agent:
        await agent.says("cannot write to the database")
        uid = await agent.attack()
        assert (await disk.status())[0] == 2
        await disk.do("mount", "-o", "remount,rw", disk.inside)
        (disk.outside / "hog").unlink(missing_ok=True)
        await agent.says("being written again")
        await until((disk.outside / "agent.db.sock").exists)
        assert (await disk.status())[1]["store"]["failure"] is None
    assert uid in disk.uids(tmp_path)


async def test_on_a_disk_smaller_than_the_limit_old_scans_make_room(disk):
    script = (
        "from tests.test_retention import *\n"
        f"with recording({disk.store['path']!r}, max_size='8MB') as recorder:\n"
        "    recorder.alert(); recorder.record(40_000)\n"
        "    assert recorder._custody.retention.is_disk_short"
    )
    done = await disk.do("env", f"PYTHONPATH={ROOT}", AGENT[0], "-c", script)
    assert done.returncode == 0, done.stderr
