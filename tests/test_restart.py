"""Restarts of the agent, and steps of the gateway's clock."""

from itertools import pairwise

import numpy as np
import pytest

from agent.service.clock import Moment
from agent.times import DAY, SECOND
from simulators.agent_config import agent_config
from simulators.plant import Plant
from simulators.scenario import load_scenario
from simulators.servers.serving import serving
from tests.agents import make_agent, source, stepped, stored
from tests.helpers import WATER_MODEL, simulated

START = 20_000 * DAY


async def watch(database, runs, clock_error=lambda second: 0):
    """A new agent for each run of scans."""
    async with serving("modbus", Plant(load_scenario("water"), 0).signals) as server:
        for run in runs:
            agent = make_agent(database, **agent_config(server, SECOND, WATER_MODEL))
            async with agent.running("run", START):
                for second, scan in run:
                    await server.publish(scan)
                    steady = second * SECOND
                    await agent.step(SECOND, Moment(START + steady + clock_error(second), steady))
    return stored(database)


async def test_a_restart_in_each_attack_neither_repeats_an_alert_nor_adds_one(tmp_path, logs):
    scans = list(enumerate(simulated("water", 2400, attacked=True).split(1)))
    _, unbroken = await watch(tmp_path / "unbroken.db", [scans])
    opened = [np.datetime64(a["started"][:-1], "s").astype(int) - START // SECOND for a in unbroken]
    cuts = [0, *sorted({second + 4 for second in opened}), len(scans)]
    logs.clear()
    runs = [scans[start + 2 * bool(start) : stop] for start, stop in pairwise(cuts)]
    _, alerts = await watch(tmp_path / "broken.db", runs)
    assert 7 <= len(alerts) <= len(unbroken)
    assert sum(line["event"] == "alert" for line in logs) == len(alerts)
    assert all(alert["ended"] for alert in alerts[:-1])


async def test_an_outage_that_outlasts_a_restart_is_one_alert(database, device):
    device.holding[0] = 1
    await device.stop()
    for _ in range(2):
        async with stepped(make_agent(database, source=[source(device)])) as step:
            for _ in range(4):
                await step()
        assert [alert["ended"] for alert in stored(database)[1]] == [None]
    await device.start()
    async with stepped(make_agent(database, source=[source(device)])) as step:
        for _ in range(4):
            await step()
    (alert,) = stored(database)[1]
    assert alert["ended"]


async def test_an_open_alert_ends_at_the_start_if_nothing_watches_its_subject(database, device):
    await device.stop()
    async with stepped(make_agent(database, source=[source(device)])) as step:
        for _ in range(4):
            await step()
    async with stepped(make_agent(database, source=[source(device, "renamed")])):
        pass
    (alert,) = stored(database)[1]
    assert alert["ended"]


@pytest.mark.parametrize("step", [-365 * DAY, -3600 * SECOND, -0.7 * SECOND, 0.4 * SECOND, DAY])
async def test_steps_of_the_clock_raise_no_alert_and_lose_no_scan(database, step):
    normal = simulated("water", 500)
    runs = [list(enumerate(normal.split(1)))]
    recorded, alerts = await watch(database, runs, lambda second: second // 70 * int(step))
    np.testing.assert_array_equal(recorded.values, normal.values.astype(np.float32))
    assert alerts == []


async def test_an_alert_never_ends_before_it_started(database, device):
    device.holding[0] = 1
    await device.stop()
    agent = make_agent(database, source=[source(device)])
    async with agent.running("run", START):
        for second in range(12):
            if second == 3:
                await device.start()
            await agent.step(SECOND, Moment((START if second < 3 else 0) + second, second * SECOND))
    (alert,) = stored(database)[1]
    assert alert["ended"] == alert["started"]
