import hashlib
import json
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import contextmanager, suppress

import tomlkit

from agent.config.schema import load_config
from agent.service.agent import Agent
from simulators.agent_config import agent_config, as_toml
from simulators.plant import Plant
from simulators.scenario import load_scenario
from simulators.servers.serving import serving
from tests.agents import rows, source, stepped, stored
from tests.helpers import AGENT, WATER_MODEL, changed, json_output, output, simulated
from tests.peers.node_opcua import NodeOpcua

SCENARIO = """
interval = "25ms"
duration = "1h"
log = "log"
automaton = { initial = "on", states.on.tick.to = "on" }
flow = [{ name = "water", rate = 8 }]
sensor = [
  { name = "a", reads = { water = 1 }, noise = 0.1 },
  { name = "b", reads = { water = 2 }, noise = 0.1 },
]
""" + "".join(
    f'[[attack]]\nkind = "bias"\ntag = "a"\nby = 2\nat = "{second}s"\nlasts = "1s"\n'
    for second in range(20, 90, 4)
)


async def test_thresholds_change_under_an_open_alert_and_a_bad_model_changes_nothing(
    tmp_path, database
):
    scans = changed(simulated("water", 200), "LT101", slice(50, 200), lambda values: values + 20)
    path, model = tmp_path / "agent.toml", tmp_path / "plant.model"
    shutil.copy(WATER_MODEL, model)
    async with serving("modbus", Plant(load_scenario("water"), 0).signals) as server:
        text = as_toml(agent_config(server, 1_000_000, model))
        path.write_text(text)
        agent = Agent(load_config(path))
        async with stepped(agent) as step:
            for number, scan in enumerate(scans.split(1)):
                if number == 60:
                    path.write_text(text + "sensors.threshold = 0.9\n")
                if number == 70:
                    model.write_bytes(b"half a copy")
                if number == 80:
                    path.write_text(text + "sensors.treshold = 9\n")
                if number in (60, 70, 80):
                    await agent.reload(path, lambda: 0)
                await server.publish(scan)
                await step()
    (applied, summary), (_, damaged), (refused, misspelt) = rows(
        database, "SELECT outcome, summary FROM changes"
    )
    assert (applied, summary) == ("applied", "area plant: sensor_threshold from 1.0 to 0.9")
    assert (refused, "is damaged" in damaged, "did you mean" in misspelt) == ("refused", True, True)
    traced = rows(
        database,
        "SELECT score, model_sha256, settings FROM verdicts JOIN setups ON setups.id = setup"
        " WHERE detector = 'sensor' ORDER BY verdicts.id",
    )
    assert all(score is not None for score, _, _ in traced[1:])
    assert {digest for _, digest, _ in traced} == {
        hashlib.sha256(WATER_MODEL.read_bytes()).hexdigest()
    }
    assert [json.loads(each)["sensor_threshold"] for _, _, each in traced] == [1] * 60 + [0.9] * 140
    first = next(alert for alert in stored(database)[1] if alert["kind"] == "sensor")
    assert (
        first["started"] < "1970-01-01T00:01:00" < "1970-01-01T00:01:20" < (first["ended"] or "9")
    )


async def test_sources_come_and_go_while_one_on_the_same_link_stays_connected(
    tmp_path, database, device
):
    device.holding[0], device.dead_units = 5, set()
    path = tmp_path / "agent.toml"

    def configure(*sources):
        areas = [{"name": each["name"], "tags": [each["name"]]} for each in sources]
        path.write_text(tomlkit.dumps({"source": list(sources), "area": areas}))

    kept, gone = source(device, "kept"), source(device, "gone", offset=9) | {"unit": 2}
    configure(kept, gone)
    agent = Agent(load_config(path))
    async with stepped(agent) as step:
        for number in range(8):
            if number == 4:
                configure(kept, source(device, "new", "2s", scale=2) | {"unit": 3})
                await agent.reload(path, lambda: 4_000_000)
            await step()
    assert device.connections == 1
    assert stored(database, "kept")[0].values.tolist() == [[5]] * 8
    scans, (alert,) = stored(database, "new")
    assert (scans.values.tolist(), alert["area"], alert["ended"]) == (
        [[10]] * 2,
        "gone",
        "1970-01-01T00:00:04.000Z",
    )


async def test_a_reload_closes_the_session_of_a_source_that_it_changes(tmp_path):
    path = tmp_path / "agent.toml"
    async with NodeOpcua(tmp_path) as server:
        keys = {key: str(value) for key, value in server.keys.items()}
        plc = keys | {"name": "plc", "tags": [{"name": "state", "node": "i=2259"}]}
        path.write_text(tomlkit.dumps({"source": [plc]}))
        agent, counts = Agent(load_config(path)), []
        async with stepped(agent) as step:
            for change in ({}, {}, {"mode": "subscribe"}):
                path.write_text(tomlkit.dumps({"source": [plc | change]}))
                await agent.reload(path, lambda: 0)
                await step()
                counts.append(await server.do("counts"))
    assert [(each["sessions"], each["created"]) for each in counts] == [(1, 1), (1, 1), (1, 2)]


def test_the_whole_path_from_recording_to_tuning(tmp_path, database):
    """A simulator and an agent, each one process throughout, on the wall clock."""
    config = tmp_path / "agent.toml"
    (tmp_path / "plant.toml").write_text(SCENARIO)

    def until(query, least=1):
        deadline = time.monotonic() + 90
        while True:
            with suppress(sqlite3.OperationalError):
                if database.exists() and (rows(database, query)[0][0] or 0) >= least:
                    return
            assert time.monotonic() < deadline, query
            time.sleep(0.1)

    with started(
        tmp_path, "simulate", "plant.toml", "--port", 0, "--write-config", config
    ) as plant:
        assert "serving" in plant.stderr.readline()
        with started(tmp_path, "run") as agent:
            until("SELECT sum(scans) FROM blocks", 300)
            output("train", database, "--out", "plant.model", cwd=tmp_path)
            config.write_text(config.read_text() + 'model = "plant.model"  # from the first run\n')
            agent.send_signal(signal.SIGHUP)
            until("SELECT count(score) FROM verdicts")

            until("SELECT count(ended) FROM alerts WHERE kind = 'sensor' AND tags LIKE '[\"a\"%'")
            tuned = json_output("tune", "--mute", "a", "--apply", cwd=tmp_path)
            assert "a" in {alert["tags"][0] for alert in tuned["go"]}
            agent.send_signal(signal.SIGHUP)
            until("SELECT count(DISTINCT setup) FROM verdicts", 2)
            agent.terminate()
            assert agent.wait() == 0
            assert agent.stderr.read().count("connected") == 1
    assert "# from the first run" in config.read_text()
    (first,), (second,) = rows(database, "SELECT summary FROM changes")
    assert first.startswith(f"area plant: model {tmp_path}/plant.model")
    assert second == "area plant: muted from [] to ['a']"
    assert not stored(database)[0].quality.any()


@contextmanager
def started(folder, *arguments):
    command = [*AGENT, *map(str, arguments)]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()
