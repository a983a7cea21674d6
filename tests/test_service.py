import asyncio
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from agent.model_file import save_model
from agent.scans import Quality
from agent.service.realtime import run_agent
from agent.store.alerts import Filter, find_alerts
from agent.store.database import reading
from agent.times import SECOND
from simulators.agent_config import agent_config
from simulators.plant import Plant
from simulators.scenario import load_scenario
from simulators.servers.serving import serving
from tests.agents import make_agent, source, stepped, stored
from tests.device import Device
from tests.helpers import WATER_MODEL, block, free_port, simulated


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
    events = sorted(entry["event"] for entry in logs)
    assert events == ["alert", "alert ended", "connected", "connected", "unreachable; retrying"]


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
        assert find_alerts(db, Filter(area="a")) == []
        (alert,) = find_alerts(db, Filter(area="b"))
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
    assert all(score is None and "source is down" in why for score, why in verdicts[100:140])
    assert all(score is not None for score, _ in verdicts[150:])


async def test_on_the_wall_clock_only_reads_are_sent_at_the_interval(database):
    async with Device() as device:
        device.holding[0] = 1
        await run_agent(make_agent(database, source=[source(device, interval="50ms")]), SECOND)
    assert set(device.requests) == {(3, 0, 1)}
    assert 2 <= len(stored(database)[0]) <= len(device.requests) <= 21


@pytest.mark.parametrize(
    ("protocol", "resumes"), [("modbus", 140), ("modbus", 100), ("opcua", 100)]
)
async def test_a_restart_between_two_scans_is_no_attack(database, protocol, resumes):
    signals, port = Plant(load_scenario("water"), 0).signals, free_port()
    scans = list(simulated("water", 240).split(1))
    async with serving(protocol, signals, port) as server:
        agent = make_agent(database, **agent_config(server, SECOND, WATER_MODEL))
    async with stepped(agent) as step:
        for part in (scans[:70], scans[resumes:]):
            async with serving(protocol, signals, port) as server:
                for scan in part:
                    await server.publish(scan)
                    await step()
    recorded, alerts = stored(database)
    assert (alerts, recorded.quality.any()) == ([], False)
    bits = [signal.name for signal in signals if signal.type == "bool"]
    changed = np.extract(np.diff(recorded.columns(bits)[69:71], axis=0), bits)
    with closing(sqlite3.connect(database)) as db:
        query = "SELECT event FROM verdicts WHERE time LIKE '%00:01:10%' AND event IS NOT NULL"
        assert {event.partition("=")[0] for (event,) in db.execute(query)} == {*changed}


async def test_a_setpoint_that_moved_during_an_outage_is_found_and_told(database, device, tmp_path):
    from models.training import train

    rng = np.random.default_rng(0)
    normal = block({"level": rng.normal(500, 5, 600).round(), "mode": [1] * 600})
    save_model(train([normal], 0).model, tmp_path / "model")
    plc = source(device, "level", units="cm")
    plc["tags"] += source(device, "mode", offset=1, names={1: "auto", 2: "hand"})["tags"]
    area = {"name": "plant", "model": tmp_path / "model"}
    async with stepped(make_agent(database, source=[plc], area=[area])) as step:
        for scan, level in enumerate(normal.values[:60, 0].astype(int).tolist()):
            device.holding.update({0: level, 1: 1 if scan < 25 else 2})
            await (
                device.stop() if scan == 20 else device.start() if scan == 30 else asyncio.sleep(0)
            )
            await step()
    blind, attack = stored(database)[1]
    assert blind["summary"].endswith("Changed meanwhile: mode from 1 (auto) to 2 (hand)")
    assert (attack["kind"], attack["tags"][0]) == ("sensor", "mode")


async def test_a_stale_source_raises_one_alert_that_clears(database, device):
    device.holding[0] = 1
    answer = asyncio.Event()
    async with stepped(make_agent(database, source=[source(device) | {"timeout": "30s"}])) as step:
        await step()
        device.before_reply = lambda *request: answer.wait()
        for _ in range(8):
            await step(patience=0.01)
        answer.set()
        await asyncio.sleep(0.2)
        for _ in range(4):
            await step()
    (alert,) = stored(database)[1]
    assert "is not answering" in alert["summary"]
    assert alert["ended"]


async def test_overruns_are_skipped_counted_and_one_alert(database, device):
    device.holding[0] = 1
    answers = asyncio.Semaphore(0)
    device.before_reply = lambda *request: answers.acquire()
    async with stepped(
        make_agent(database, source=[source(device, kind="discrete") | {"timeout": "30s"}])
    ) as step:
        for poll in range(12):
            device.holding[0] = poll % 2
            await step(patience=0.01)
            await step(patience=0.01)
            answers.release()
            await asyncio.sleep(0.1)
        device.before_reply = None
        for _ in range(12):
            await step()
    (alert,) = stored(database)[1]
    assert alert["evidence"][0]["changed"] == []
    assert "is overrunning" in alert["summary"]
    assert (alert["evidence"][0]["polls_skipped"], len(device.requests)) == (12, 24)


async def test_a_tag_that_stays_bad_does_not_hide_an_outage(database, device):
    device.holding[0] = 1
    plc = source(device, "good")
    plc["tags"] += source(device, "bad", offset=9)["tags"]
    async with stepped(make_agent(database, source=[plc])) as step:
        for change in (asyncio.sleep(0), device.stop(), device.start()):
            await change
            for _ in range(8):
                await step()
    bad, outage = stored(database)[1]
    assert (bad["tags"], bad["ended"]) == (["bad"], None)
    assert "cannot be read" in outage["summary"]
    assert outage["ended"]


async def test_a_source_that_hangs_from_the_start_delays_no_other_area(database):
    async with Device() as hanging, Device() as sound:
        hanging.dead_units, sound.holding[0] = {1}, 1
        sources = [source(hanging, "a", "100ms") | {"timeout": "30s"}, source(sound, "b", "100ms")]
        areas = [{"name": name, "tags": [name]} for name in "ab"]
        await run_agent(make_agent(database, source=sources, area=areas), 2 * SECOND)
    assert len(stored(database, "b")[0]) >= 10


async def test_on_the_wall_clock_a_peer_that_returns_is_read_within_5_seconds(database, device):
    device.holding[0] = 1
    await device.stop()
    agent = make_agent(database, source=[source(device, interval="100ms")])
    running = asyncio.create_task(run_agent(agent, None))
    await asyncio.sleep(4.2)  # into the longest backoff
    await device.start()
    await asyncio.wait([running], timeout=4.5)
    running.cancel()
    await running
    assert stored(database)[0].values[-1].tolist() == [1]


async def test_an_alert_gives_the_newest_cause(database, device):
    await device.stop()
    async with stepped(make_agent(database, source=[source(device) | {"timeout": "50ms"}])) as step:
        for change in (asyncio.sleep(0), device.start()):
            await change
            device.dead_units = {1}
            for _ in range(5):
                await step()
    (alert,) = stored(database)[1]
    assert "gave no valid answer" in alert["summary"]
