import asyncio
import sqlite3
from contextlib import asynccontextmanager, closing
from itertools import count

import pytest

from agent.config.schema import Config
from agent.scans import Quality, join
from agent.service.agent import Agent
from agent.service.clock import Moment
from agent.service.realtime import run_agent
from agent.store.alerts import find_alerts
from agent.store.blocks import StoredArea
from agent.store.database import reading
from agent.times import SECOND
from simulators.agent_config import agent_config
from simulators.plant import Plant
from simulators.scenario import load_scenario
from simulators.servers.server import serving
from tests.device import Device
from tests.helpers import WATER_MODEL, free_port, simulated


@pytest.fixture
def database(tmp_path):
    return tmp_path / "agent.db"


def source(device, name="plc", interval="1s", **tag):
    tag = {"name": name, "table": "holding", "offset": 0, "type": "uint16"} | tag
    return {"name": name, "url": device.url, "interval": interval, "tags": [tag]}


def make_agent(database, **config):
    return Agent(Config.model_validate(config | {"store": {"path": database}}))


@asynccontextmanager
async def stepped(agent):
    """Yields a function that moves the agent on by a second."""
    seconds = count()

    async def step(patience=None):
        time = next(seconds) * SECOND
        for interval in agent.intervals:
            if time % interval == 0:
                await agent.step(interval, Moment(time, time), patience)

    async with agent.running("run", 0):
        yield step


def stored(database, area=None):
    with reading(database) as db:
        return join(list(StoredArea(db, area).blocks())), find_alerts(db)


async def test_a_dropped_connection_is_made_again_without_losing_a_scan(database):
    async with Device() as device, stepped(make_agent(database, source=[source(device)])) as step:
        device.holding[0] = 7
        await step()
        await device.hang_up()
        await step()
    scans, alerts = stored(database)
    assert scans.values.tolist() == [[7], [7]]
    assert (device.connections, alerts) == (2, [])


async def test_an_outage_is_one_message_one_source_alert_and_no_value(database, logs):
    async with Device() as device, stepped(make_agent(database, source=[source(device)])) as step:
        device.holding[0] = 7
        await step()
        await device.stop()
        for _ in range(20):
            await step()
        await device.start()
        for _ in range(9):
            await step()
    scans, (alert,) = stored(database)
    assert set(scans.quality[1:21, 0]) == {Quality.DOWN}
    assert scans.values[-4:].tolist() == [[7]] * 4
    assert (alert["kind"], alert["area"], alert["tags"]) == ("source", "plant", ["plc"])
    assert device.url in alert["summary"]
    assert alert["ended"]
    events = [entry["event"] for entry in logs]
    assert events == ["connected", "unreachable; retrying", "alert", "connected", "alert ended"]


async def test_every_change_of_a_faster_source_is_kept(database):
    async with Device() as fast, Device() as slow:
        slow.holding[0] = 1
        sources = [source(fast, "step", kind="discrete"), source(slow, "level", "4s")]
        async with stepped(make_agent(database, source=sources)) as step:
            for state in (0, 1, 2, 2, 0):
                fast.holding[0] = state
                await step()
    scans, _ = stored(database)
    assert scans.values.tolist() == [[0, 1], [0, 1]]
    assert scans.entries == ((1, "step", "1"), (1, "step", "2"))


async def test_a_hanging_source_goes_stale_and_holds_no_other_up(database):
    async with Device() as hanging, Device() as sound:
        hanging.holding[0] = sound.holding[0] = 1
        sources = [source(hanging, "a") | {"timeout": "30s"}, source(sound, "b")]
        async with stepped(make_agent(database, source=sources)) as step:
            await step()
            hanging.before_reply = lambda *request: asyncio.sleep(30)
            for _ in range(4):
                await step(patience=0.5)
    scans, _ = stored(database)
    assert scans.quality[:, 0].tolist() == [Quality.GOOD] * 3 + [Quality.STALE] * 2
    assert scans.values[:, 1].tolist() == [1] * 5


async def test_areas_share_a_source_and_its_one_alert(database):
    async with Device() as device:
        plc = source(device, "a")
        plc["tags"].append(plc["tags"][0] | {"name": "b", "offset": 5})
        device.holding[0] = 3
        areas = [{"name": name, "tags": [name]} for name in "ab"]
        async with stepped(make_agent(database, source=[plc], area=areas)) as step:
            for _ in range(3):
                await step()
    assert stored(database, "a")[0].values.tolist() == [[3]] * 3
    assert set(stored(database, "b")[0].quality[:, 0]) == {Quality.BAD}
    with reading(database) as db:
        assert find_alerts(db, area="a") == []
        (alert,) = find_alerts(db, area="b")
    assert "illegal data address" in alert["summary"]


@pytest.mark.parametrize("protocol", ["modbus", "opcua"])
async def test_a_controller_that_restarts_raises_no_attack_alert(database, protocol):
    signals, port = Plant(load_scenario("water"), 0).signals, free_port()
    scans = list(simulated("water", 240).split(1))
    async with serving(protocol, signals, port) as server:
        agent = make_agent(database, **agent_config(server, SECOND, WATER_MODEL))
    async with stepped(agent) as step:
        for part, outage in ((scans[:100], 40), (scans[140:], 0)):
            async with serving(protocol, signals, port) as server:
                for scan in part:
                    await server.publish(scan)
                    await step()
            for _ in range(outage):
                await step()
    assert [alert["kind"] for alert in stored(database)[1]] == ["source"]
    with closing(sqlite3.connect(database)) as db:
        query = "SELECT score, reason FROM verdicts WHERE detector = 'sensor' ORDER BY id"
        verdicts = db.execute(query).fetchall()
    assert all(score is None and "no good value" in why for score, why in verdicts[100:140])
    assert all(score is not None for score, _ in verdicts[150:])


async def test_on_the_wall_clock_only_reads_are_sent_at_the_interval(database):
    async with Device() as device:
        device.holding[0] = 1
        await run_agent(make_agent(database, source=[source(device, interval="50ms")]), SECOND)
    assert set(device.requests) == {(3, 0, 1)}
    assert 2 <= len(stored(database)[0]) <= len(device.requests) <= 21
