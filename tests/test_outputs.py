import asyncio
import json
import random
import re
import signal
import socket
from contextlib import ExitStack, suppress

import pytest
import tomlkit

from agent.config.outputs import MqttConfig, SyslogConfig
from agent.config.schema import parse_config
from agent.outputs.forwarder import connect
from agent.outputs.syslog_format import LONGEST, syslog_line
from agent.store.writing.records import Notice
from tests.agents import rows
from tests.helpers import output, run
from tests.peers.receivers import Mosquitto, Rsyslog, make_certificates, web_server
from tests.records import alert, eventually
from tests.rig import running, until


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return make_certificates(tmp_path_factory.mktemp("certificates"))


def message(**changes):
    return Notice("0" * 32, "opened", alert()).message(7) | {"gateway": "gw1"} | changes


def ids(texts):
    return [re.search(r"\w{32}-(opened|closed)", str(text))[0] for text in texts]


async def test_every_alert_arrives_through_an_outage_with_a_restart_in_it(
    tmp_path, database, tank, certificates
):
    broker, syslog = Mosquitto(tmp_path, certificates), Rsyslog(tmp_path, certificates)
    syslog.keys["tcp"] |= {"format": "cef"}
    with web_server(certificates) as hook, ExitStack() as servers:

        def bring_up():
            servers.enter_context(broker.up())
            servers.enter_context(syslog.up())
            hook.answer = 200

        webhook = {"url": hook.url + "/in", "ca": str(certificates / "ca.pem")}
        config = tank.config(output=[broker.keys, *syslog.keys.values(), webhook])
        bring_up()
        broker.subscribe()
        async with running(tmp_path, tank, config) as first:
            await first.says("connected")
            await first.attack()
            await until(lambda: rows(database, "SELECT count(*) FROM outbox") == [(0,)])
            hook.answer = 503
            await asyncio.to_thread(servers.close)
            await first.attack()
            spanning = await first.attack(is_ended=False)
            await until(lambda: first.log.count("the output fails") == 5)
            first.process.kill()
        async with running(tmp_path, tank) as second:
            await second.says("connected")
            await second.calm(spanning)
            await second.attack()
            await asyncio.to_thread(bring_up)
            await until(lambda: rows(database, "SELECT count(*) FROM outbox") == [(0,)])
        uids = [uid for (uid,) in rows(database, "SELECT uid FROM alerts WHERE kind = 'sensor'")]
        expected = [f"{uid}-{state}" for uid in uids for state in ("opened", "closed")]
        assert len(uids) >= 4
        by_mqtt = broker.alerts()
        eventually(lambda: all(len(syslog.received(by)) >= len(expected) for by in syslog.keys))
    taken = [body for answer, _, _, body in hook.posts if answer == 200]
    for arrived in (by_mqtt, taken, *map(syslog.received, syslog.keys)):
        assert [each for each in ids(arrived) if each in expected] == expected
    said = {key: by_mqtt[0][key] for key in ("gateway", "qos", "alert", "stored", "area", "tags")}
    assert list(said.values()) == ["gw1", 1, 1, True, "tank", ["level"]]
    parsed = syslog.received("tls")[0]
    header = [parsed[key] for key in ("pri", "protocol-version", "hostname", "app-name", "msgid")]
    assert header == ["130", "1", "gw1", "plc-edge-agent", "opened"]
    assert syslog.received("tcp")[0]["msg"].startswith("CEF:0|plc-edge-agent|")
    assert second.log.count("the output fails") == second.log.count("works again") == 5


@pytest.mark.parametrize("version", ["5", "3.1.1"])
async def test_the_retained_status_tells_a_stop_from_a_death(tmp_path, tank, certificates, version):
    broker = Mosquitto(tmp_path, certificates)
    config = tank.config(None, output=[broker.keys | {"version": version}])

    async def becomes(state):
        async with asyncio.timeout(30):
            while True:
                with suppress(IndexError):
                    if (await asyncio.to_thread(broker.retained_status))["state"] == state:
                        return

    with broker.up():
        for end, state in ((signal.SIGTERM, "stopped"), (signal.SIGKILL, "offline")):
            async with running(tmp_path, tank, config) as agent:
                await becomes("ok")
                checked = await asyncio.to_thread(output, "check", cwd=tmp_path)
                assert "Output mqtt: connected" in checked
                assert broker.retained_status()["state"] == "ok"
                agent.process.send_signal(end)
                await agent.process.wait()
            await becomes(state)


def test_what_a_broker_refuses_does_not_count_as_delivered(tmp_path, certificates):
    broker = Mosquitto(tmp_path, certificates, is_read_only=True)
    with broker.up():
        with pytest.raises(OSError, match=r"refuses the message on .*/alerts: Not authorized"):
            (transport := connect(MqttConfig(**broker.keys), "gw1")).send(message())
        transport.close(is_stop=False)
        with pytest.raises(OSError, match="certificate verify failed"):
            connect(MqttConfig(**broker.keys | {"ca": certificates / "stranger.pem"}), "gw1")
        with pytest.raises(OSError, match=r"cannot use .*ca\.key as a PEM file of authorities"):
            connect(MqttConfig(**broker.keys | {"ca": certificates / "ca.key"}), "gw1")
        (tmp_path / "password").write_text("wrong")
        with pytest.raises(OSError, match="refuses the connection: Not authorized"):
            connect(MqttConfig(**broker.keys), "gw1")


def test_what_a_syslog_server_refuses_does_not_count_as_delivered(tmp_path, certificates):
    syslog = Rsyslog(tmp_path, certificates)
    stranger = {
        "certificate": certificates / "stranger.pem",
        "private_key": certificates / "stranger.key",
    }
    with syslog.up():
        for keys in (stranger, {"ca": stranger["certificate"]}):
            with pytest.raises(OSError):
                connect(SyslogConfig(**syslog.keys["tls"] | keys), "gw1").send(message())
        transports = [connect(SyslogConfig(**keys), "gw1") for keys in syslog.keys.values()]
    for transport in transports:
        with pytest.raises(OSError):
            transport.send(message())
        transport.close(is_stop=False)


@pytest.mark.parametrize("form", ["text", "cef"])
def test_any_text_stays_within_its_own_field_of_one_short_line(form):
    rng, config = random.Random(0), SyslogConfig(url="syslog-udp://127.0.0.1", format=form)
    pieces = [*'\n\r\0\\=|"] ü温', " msg=x", " id=x", "<13>1 ", "word"]
    for length in [*range(60), 3000, 20_000]:
        area, summary, tag = ("".join(rng.choices(pieces, k=length)) for _ in range(3))
        line = syslog_line(config, message(area=area, summary=summary, tags=[tag] * 50))
        body = line.decode().split(" ", 7)[7].removeprefix("\ufeff")
        assert len(line) <= LONGEST
        assert body.isprintable()
        if form == "cef":
            keys = re.findall(r"(\w+)=", re.sub(r"\\.", "!", body.split("|", 7)[7]))
            assert len(keys) == len({*keys})
            assert {*keys} <= {"externalId", "dvchost", "cat", "start", "msg"} | {
                key + label for key in ("cn1", "cs1", "cs2", "cs3") for label in ("", "Label")
            }
        else:
            pairs = re.findall(r'(\w+)=("(?:\\.|[^"\\])*"|\w+)', body)
            assert " ".join(map("=".join, pairs)) == body
            assert (len(pairs), json.loads(pairs[0][1])) == (9, message()["id"])


async def test_a_webhook_comes_with_a_reload_follows_no_redirect_and_keeps_its_secrets(
    tmp_path, tank
):
    with web_server() as hook, web_server() as proxy:
        hook.answer = 307
        keys = {"url": hook.url + "/hush?key=hush", "token": {"env": "TOKEN"}}
        async with running(
            tmp_path, tank, tank.config(), TOKEN="hush", http_proxy=proxy.url
        ) as agent:
            await agent.says("connected")
            await agent.attack()
            (tmp_path / "agent.toml").write_text(tomlkit.dumps(tank.config(output=[keys])))
            agent.process.send_signal(signal.SIGHUP)
            await agent.says("output webhook added")
            uid = await agent.attack()
            await agent.says("answered 307")
            status = await asyncio.to_thread(run, "status", "--json", cwd=tmp_path)
            (tmp_path / "agent.toml").write_text(tomlkit.dumps(tank.config()))
            agent.process.send_signal(signal.SIGHUP)
            await agent.says("has this name again")
    assert {(path, h["Authorization"], h["Idempotency-Key"]) for _, path, h, _ in hook.posts} == {
        ("/hush?key=hush", "Bearer hush", f"{uid}-opened")
    }
    assert (status.returncode, json.loads(status.stdout)["outputs"][0]["waiting"]) == (1, 2)
    assert "hush" not in agent.log + status.stdout
    assert proxy.posts == []


async def test_an_output_that_hangs_holds_up_no_other_and_no_stop(tmp_path, tank):
    with web_server() as hook, socket.create_server(("127.0.0.1", 0)) as silent:
        hanging = {"url": f"mqtt://127.0.0.1:{silent.getsockname()[1]}", "timeout": "1h"}
        config = tank.config(output=[hanging, {"url": hook.url}])
        async with asyncio.timeout(60), running(tmp_path, tank, config) as agent:
            await agent.says("connected")
            await agent.attack()
            await until(lambda: len(hook.posts) >= 2)
    assert agent.process.returncode == 0


@pytest.mark.parametrize(
    ("keys", "mistake"),
    [
        ({"output": [{"url": "smtp://a"}]}, "needs a url that starts with one of syslog-udp://"),
        ({"output": [{"url": "mqtt://u:hush@a"}]}, "leave the user name and password out"),
        ({"output": [{"url": "https://a:99999/hush"}]}, "Port out of range"),
        ({"output": [{"url": "mqtt://a/topic"}]}, "nothing after the port"),
        ({"output": [{"url": "mqtt://a", "topic": "a/#"}]}, "a topic has no + or #"),
        ({"output": [{"url": "mqtt://a", "ca": "ca.pem"}]}, "has no TLS"),
        ({"output": [{"url": "mqtts://a", "certificate": "a"}]}, "go together"),
        (
            {"output": [{"url": "mqtts://a", "username": "u", "password": "hush"}]},
            "out of the config",
        ),
        ({"output": [{"url": "http://a", "token": {"env": "T"}}]}, "unencrypted. Use https://"),
        ({"output": [{"url": "http://a", "fromat": "cef"}]}, "unknown key 'fromat'"),
        ({"output": [{"url": "http://a"}, {"url": "http://b"}]}, "a name of its own"),
        ({"gateway": {"name": "pump house"}}, "use letters"),
        ({"metrics": {"listen": 9464}}, "an IP address and a port"),
        ({"store": {"max_size": 500}}, "is not a size"),
        ({"store": {"max_size": "1MB"}}, "at least 4MB"),
        ({"store": {"keep_scans": "3m"}}, "would be minutes"),
        ({"store": {"path": "/etc/plc-edge-agent/agent.db"}}, 'path = "/var/lib/plc-edge-agent/'),
        ({"metrics": [{}]}, "with single brackets"),
    ],
)
def test_a_mistake_is_named_and_gives_no_secret_away(tmp_path, keys, mistake):
    source = {"name": "a", "url": "opc.tcp://127.0.0.1", "tags": [{"name": "a", "node": "i=1"}]}
    (found,) = parse_config({"source": [source]} | keys, tmp_path).mistakes
    assert mistake in found
    assert "hush" not in found
