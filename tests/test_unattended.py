"""Kills, and a long life. `make soak` runs 200 of the first and 30 days of the second."""

import asyncio
import gc
import random
import sqlite3
import threading
from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import structlog

from agent.service.clock import Moment
from agent.store.files import size_on_disk
from agent.times import DAY, SECOND
from simulators.agent_config import agent_config
from simulators.plant import Plant
from simulators.scenario import load_scenario
from simulators.servers.serving import serving
from tests.agents import make_agent, rows, stored
from tests.helpers import output, saved, simulated
from tests.peers.receivers import web_server
from tests.rig import running, until

SLOWED = 10  # the water plant, with a scan every ten seconds
SAMPLES = 15


async def test_kills_leave_a_sound_database_with_every_alert_that_was_announced(
    request, tmp_path, database, tank
):
    async def attack_on_and_off():
        for bias in count():
            tank.bias = 300 * (bias % 2)
            await asyncio.sleep(rng.uniform(0.05, 0.4))

    rng, kills = random.Random(0), request.config.getoption("kills")
    opened, closed = [], []
    attacker = asyncio.create_task(attack_on_and_off())
    with web_server() as hook:
        config = tank.config(output=[{"url": hook.url}], store={"keep_scans": "3s"})
        for kill in range(kills):
            async with running(tmp_path, tank, config) as agent:
                if kill % 5:  # and the others while it starts
                    await agent.says("scoring")
                await asyncio.sleep(rng.uniform(0, 2.5 if kill % 5 else 1))
                agent.process.kill()
            opened += agent.announced()
            closed += agent.announced("alert ended")
            if opened:
                # Read-only, so that the log is left for the agent to recover.
                with closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True)) as db:
                    assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
                    ends = dict(db.execute("SELECT uid, ended FROM alerts"))
                assert {*opened, *(body["uid"] for *_, body in hook.posts)} <= ends.keys()
                assert all(ends[uid] for uid in closed)
        attacker.cancel()
        tank.bias = 0
        async with running(tmp_path, tank):
            waiting = "SELECT 1 FROM outbox UNION SELECT 1 FROM alerts WHERE ended IS NULL"
            await until(lambda: not rows(database, waiting))
    uids = [uid for (uid,) in rows(database, "SELECT uid FROM alerts")]
    posted = [body["id"] for *_, body in hook.posts]
    assert {*posted} == {f"{uid}-{state}" for uid in uids for state in ("opened", "closed")}
    assert len(opened) == len({*opened}) > kills / 3
    assert not list(tmp_path.glob("*damaged*"))
    print(
        f"{kills} kills: {len(uids)} alerts, {len(opened)} of them in the log; "
        f"{len({*posted})} messages delivered, {len(posted) - len({*posted})} of them twice"
    )


@pytest.fixture
def no_logs():
    """To keep them would be a leak of the test's own."""
    before = structlog.get_config()
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    yield
    structlog.configure(**before)


async def test_a_long_life_holds_memory_files_and_the_database_flat(
    request, tmp_path, database, no_logs
):
    days, interval = request.config.getoption("days"), SLOWED * SECOND
    normal = simulated("water", 4000)
    recording = saved(replace(normal, times=normal.times * SLOWED), tmp_path / "normal.csv")
    output("train", recording, "--out", tmp_path / "model")
    between = round(days * DAY / interval / SAMPLES)
    # Both limits are reached within the first third.
    limits = {"max_size": "8MB", "keep_scans": f"{days / 5}d", "keep_evidence": f"{days / 4}d"}
    scenario, samples, posts = load_scenario("water"), [], 0

    def scans():
        for seed in count():
            yield from simulated("water", 2400, seed, attacked=seed % 4 == 0).split(1)

    with web_server() as hook:
        async with serving("modbus", Plant(scenario, 0).signals) as server:
            config = agent_config(server, interval, tmp_path / "model")
            agent = make_agent(database, limits, **config, output=[{"url": hook.url}])
            async with agent.running("run", 0):
                for number, scan in zip(range(1, between * SAMPLES + 1), scans(), strict=False):
                    await server.publish(scan)
                    await agent.step(interval, Moment(number * interval, number * interval))
                    if number % between == 0:
                        await until(lambda: not agent.status()["store"]["waiting"])
                        await until(lambda: not rows(database, "SELECT 1 FROM outbox"))
                        posts += len(hook.posts)
                        hook.posts.clear()
                        samples.append(measure(database))
                status = agent.status()
    settled = np.array(samples[SAMPLES // 3 :])
    first, last = (np.median(half, axis=0) for half in np.array_split(settled, 2))
    memory, objects, files, threads, size = last - first
    print(
        f"{days:g} days, {between * SAMPLES} scans, {posts} messages. From the second third to the "
        f"last: MiB, objects, files, threads and database MB went from {first.round(1).tolist()} "
        f"to {last.round(1).tolist()}"
    )
    assert (memory < 4, objects < 2000, files <= 0, threads <= 0, size < 0.4) == (True,) * 5
    assert posts > 10
    assert not any(status["store"]["dropped"].values())
    assert len(stored(database)[0]) < between * SAMPLES / 2


def measure(database):
    gc.collect()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    files = len([*Path("/proc/self/fd").iterdir()])
    used = rows(database, "SELECT page_count * 4096 FROM pragma_page_count")[0][0]
    assert size_on_disk(database) <= 8e6
    return pages / 256, len(gc.get_objects()), files, threading.active_count(), used / 1e6
