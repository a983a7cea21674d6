"""What the agent says of itself: to `status`, to Prometheus, to systemd and in its log."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
import structlog
import tomlkit
from prometheus_client.parser import text_string_to_metric_families

from agent.service import logs as service_logs
from agent.service import realtime
from agent.times import SECOND
from tests.agents import make_agent, rows, source
from tests.helpers import free_port, refusal, run
from tests.rig import running, until


class Systemd(list):
    def __init__(self, address):
        self.address, self._socket = address, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind(address.replace("@", "\0"))
        asyncio.get_running_loop().add_reader(self._socket, self._receive)

    def _receive(self):
        self.extend(self._socket.recv(4096).decode().split("\n"))

    async def hears(self, start, times=1):
        self.clear()
        await until(lambda: sum(line.startswith(start) for line in self) >= times)

    def close(self):
        asyncio.get_running_loop().remove_reader(self._socket)
        self._socket.close()


@pytest.fixture
async def systemd():
    listener = Systemd(f"@notify-test-{os.getpid()}")
    yield listener
    listener.close()


async def status(folder, *options):
    done = await asyncio.to_thread(run, "status", *options, cwd=folder)
    assert not done.stderr
    return done.returncode, done.stdout


async def test_status_follows_the_agent_and_exits_as_monitoring_expects(tmp_path, tank):
    (folder := tmp_path / ("deep" * 40)).mkdir()
    assert (await status(folder, "--config", "none.toml"))[0] == 3
    async with running(folder, tank, tank.config()) as agent:
        await agent.says("connected")
        code, text = await status(folder)
        assert (code, text.splitlines()[0]) == (
            0,
            "OK: reading 1 of 1 sources, scoring 1 of 1 areas",
        )
        uid = await agent.attack(is_ended=False)
        code, text = await status(folder)
        assert (code, "open sensor alert in tank: level read" in text) == (2, True)
        await agent.calm(uid)
        with (folder / "agent.toml").open("a") as config:
            config.write("sensitivty = 'low'\n")
        agent.process.send_signal(signal.SIGHUP)
        await agent.says("refused")
        code, text = await status(folder)
        assert (code, "did you mean 'sensitivity'" in text) == (1, True)
        agent.process.send_signal(signal.SIGSTOP)
        code, text = await status(folder)
        agent.process.kill()
        assert (code, "does not answer" in text) == (2, True)
    code, text = await status(folder, "--json")
    assert (code, json.loads(text)["problems"]) == (2, ["no agent is running on agent.db"])


async def test_metrics_are_served_once_their_port_is_free(tmp_path, tank):
    def scrape():
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics") as answer:
            families = text_string_to_metric_families(answer.read().decode())
        return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}

    port, name = free_port(), 'ta"nk\\'
    config = tank.config(metrics={"listen": f"127.0.0.1:{port}"})
    config["area"][0]["name"] = name
    with socket.create_server(("127.0.0.1", port)) as squatter:
        async with running(tmp_path, tank, config) as agent:
            await agent.says("cannot serve the metrics")
            await agent.says("connected")
            squatter.close()
            await agent.attack(is_ended=False)
            while "metrics" in (await status(tmp_path))[1]:
                pass
            with socket.create_connection(("127.0.0.1", port)):  # and says nothing
                metrics = await asyncio.to_thread(scrape)
    assert (
        metrics["plc_agent_sensor_score", name] > metrics["plc_agent_sensor_threshold", name] == 1
    )
    assert metrics["plc_agent_open_alerts", "sensor"] == metrics["plc_agent_source_up", "plc"] == 1
    assert 0 < metrics["plc_agent_scans_total", name] <= metrics["plc_agent_polls_total", "plc"]
    assert (metrics["plc_agent_state",], metrics["plc_agent_dropped_total", "scans"]) == (2, 0)


def far_ports(pid):
    """Of each of a process's IP sockets; 0 for one that listens."""
    own = Path(f"/proc/{pid}")
    sockets = {str(link.readlink()) for link in own.glob("fd/*")}
    tables = ((own / "net" / name) for name in ("tcp", "tcp6", "udp", "udp6"))
    lines = [line.split() for t in tables if t.exists() for line in t.read_text().splitlines()]
    return [int(line[2][-4:], 16) for line in lines if f"socket:[{line[9]}]" in sockets]


async def test_by_default_no_port_is_listened_on_and_no_output_is_loaded(tmp_path, tank):
    async with running(tmp_path, tank, tank.config(), PYTHONPROFILEIMPORTTIME="1") as agent:
        await agent.says("connected")
        assert far_ports(agent.process.pid) == [tank.port]
    assert "paho" not in agent.log
    assert "prometheus" not in agent.log
    assert "pygments" not in agent.log


async def test_systemd_hears_of_start_reload_and_stop_and_a_dead_plc_feeds_the_watchdog(
    tmp_path, tank, systemd
):
    async with running(tmp_path, tank, tank.config(), NOTIFY_SOCKET=systemd.address) as agent:
        await systemd.hears("READY=1")
        await systemd.hears("STATUS=OK: reading 1 of 1")
        agent.process.send_signal(signal.SIGHUP)
        await systemd.hears("READY=1")
        assert systemd.index("RELOADING=1") < systemd.index("READY=1")
        await tank.stop()
        await systemd.hears("STATUS=CRITICAL: plc cannot be read")
        await systemd.hears("WATCHDOG=1", 2)
    await until(lambda: "STOPPING=1" in systemd)


@pytest.mark.parametrize("stuck", ["scanning", "writer"])
async def test_the_watchdog_starves_when_a_loop_is_stuck(
    database, device, systemd, monkeypatch, stuck
):
    monkeypatch.setenv("NOTIFY_SOCKET", systemd.address)
    monkeypatch.setattr(realtime, "LONGEST_STILL", 3 * SECOND)
    device.holding[0] = 1
    agent, freed = make_agent(database, source=[source(device)]), threading.Event()
    task = asyncio.create_task(realtime.run_agent(agent, None))
    try:
        await systemd.hears("WATCHDOG=1")
        if stuck == "writer":
            agent._store.writer.custody.tidy = lambda: not freed.wait()
        else:
            agent.step = lambda *arguments: asyncio.sleep(3600)
        await systemd.hears("STATUS", 7)
        await systemd.hears("STATUS", 2)
        assert "WATCHDOG=1" not in systemd
    finally:
        freed.set()
        task.cancel()
        await task


async def test_a_mistake_in_the_config_has_an_exit_code_that_systemd_does_not_retry(
    tmp_path, tank, database
):
    (tmp_path / "agent.toml").write_text("[stor]")
    assert run("run", cwd=tmp_path).returncode == 78
    (tmp_path / "agent.toml").write_text(tomlkit.dumps(tank.config()))
    rows(database, "CREATE TABLE theirs (a)")
    assert run("run", cwd=tmp_path).returncode == 78
    assert "some other program" in refusal("check", "--offline", cwd=tmp_path)


def test_a_line_that_repeats_is_left_out_and_counted(monkeypatch):
    def shown(event):
        with suppress(structlog.DropEvent):
            return without_repeats(None, "info", {"event": event})

    without_repeats = service_logs.WithoutRepeats()
    lines = [shown(event) for _ in range(100) for event in ("up", "down")]
    assert [line["event"] for line in lines if line] == ["up", "down"] * 3
    assert shown("news")
    monkeypatch.setattr(service_logs, "QUIET_SECONDS", 0)
    assert shown("up") == {"event": "up", "left_out_before": 97}


def test_the_journal_gets_a_priority_and_a_full_log_stops_nothing(tmp_path):
    script = (
        "import structlog, agent.service.logs as logs; logs.configure_logs();"
        "structlog.get_logger().error('lost', cause='a\\n<0>b'); print('goes on')"
    )
    for path in (tmp_path / "journal", Path("/dev/full")):
        with path.open("w") as journal:
            stream = {"JOURNAL_STREAM": f"{path.stat().st_dev}:{path.stat().st_ino}"}
            pipes = {"stderr": journal, "stdout": subprocess.PIPE}
            done = subprocess.run([sys.executable, "-c", script], env=os.environ | stream, **pipes)
        assert done.stdout == b"goes on\n"
    assert (tmp_path / "journal").read_text() == "<3>lost cause='a\\n<0>b'\n"
