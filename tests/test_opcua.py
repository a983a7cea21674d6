import asyncio

import numpy as np
import pytest
from asyncua import Server, ua
from asyncua.crypto.cert_gen import setup_self_signed_certificate
from cryptography.x509.oid import ExtendedKeyUsageOID

from agent.config.opcua import OpcuaConfig
from agent.errors import UserError
from agent.scans import LOST
from agent.sources.opcua.source import OpcuaSource
from agent.sources.source import LinkError
from simulators.servers.server import serving
from simulators.simulation import Signal
from tests.helpers import block, free_port, log_block


async def certificate(folder, name):
    key, file = folder / f"{name}.pem", folder / f"{name}.der"
    uses = [ExtendedKeyUsageOID.CLIENT_AUTH, ExtendedKeyUsageOID.SERVER_AUTH]
    await setup_self_signed_certificate(key, file, f"urn:{name}", "localhost", uses, {})
    return file, key


async def read_once(**keys):
    source = OpcuaSource(OpcuaConfig(name="plc", timeout="3s", **keys))
    try:
        await source.connect()
        return await source.read()
    finally:
        await source.close()


async def test_each_value_has_its_own_quality():
    signals = [Signal("a", "float32"), Signal("b", "bool"), Signal("c", "float64")]
    async with serving("opcua", signals) as server:
        await server.publish(block({"a": [1.5], "b": [1], "c": [np.nan]}))
        keys = server.source_config()
        keys["tags"][0]["scale"] = 2
        keys["tags"] += [
            {"name": "gone", "node": "ns=2;s=gone"},
            {"name": "text", "node": "i=2261"},
        ]
        reading = await read_once(**keys)
    np.testing.assert_array_equal(reading.values, [3, 1, np.nan, np.nan, np.nan])
    assert reading.discrete.tolist() == [False, True, False, False, False]
    assert reading.problems == {
        "c": "the server says BadSensorFailure",
        "gone": "the server says BadNodeIdUnknown",
        "text": "the value is not a single number or boolean",
    }


async def test_a_subscribed_log_keeps_repeats_and_knows_what_it_missed():
    async with serving("opcua", [Signal("log", "log", ("a", "b"))]) as server:
        tag = {"name": "log", "kind": "log", "node": "ns=2;s=log.newest"}
        source = OpcuaSource(OpcuaConfig(name="plc", **server.source_config() | {"tags": [tag]}))

        async def next_events(count):
            events = []
            async with asyncio.timeout(10):
                while len(events) < count:
                    events += (await source.read()).events["log"]
                    await asyncio.sleep(0.05)
            return events

        await source.connect()
        assert await next_events(1) == [LOST]
        await server.publish(log_block(["aaab"]))
        assert await next_events(4) == ["1", "1", "1", "2"]
        await source.close()
        await server.publish(log_block(["aab"]))
        await source.connect()
        assert await next_events(2) == [LOST, "2"]
        await source.close()


async def test_an_encrypted_connection_trusts_only_the_pinned_server(tmp_path):
    server_certificate, server_key = await certificate(tmp_path, "server")
    stranger, _ = await certificate(tmp_path, "stranger")
    own, own_key = await certificate(tmp_path, "agent")
    url = f"opc.tcp://127.0.0.1:{free_port()}"
    server = Server()
    await server.init()
    await server.set_application_uri("urn:server")
    server.set_endpoint(url)
    server.set_security_policy([ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt])
    await server.load_certificate(server_certificate)
    await server.load_private_key(server_key)
    await server.nodes.objects.add_variable("ns=1;s=Speed", "1:Speed", 12.5)
    keys = {"url": url, "tags": [{"name": "speed", "node": "ns=1;s=Speed"}]}
    keys |= {"certificate": own, "private_key": own_key}
    async with server:
        assert (await read_once(**keys, server_certificate=server_certificate)).values == [12.5]
        with pytest.raises(LinkError, match="wrong server_certificate"):
            await read_once(**keys, server_certificate=stranger)
        with pytest.raises(LinkError, match='does not offer security = "none"'):
            await read_once(**keys, security="none")
    with pytest.raises(UserError, match="is not the key of"):
        await read_once(**keys | {"private_key": server_key}, server_certificate=stranger)
    with pytest.raises(UserError, match=r"agent\.pem is not a certificate"):
        await read_once(**keys, server_certificate=own_key)
