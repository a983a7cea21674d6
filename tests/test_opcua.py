"""Against the simulator's asyncua server."""

import random
import struct
from datetime import UTC, datetime

import numpy as np
import pytest
from asyncua import ua
from asyncua.common.utils import Buffer
from asyncua.ua.ua_binary import struct_to_binary

from agent.config.opcua import OpcuaTag
from agent.scans import LOST
from agent.sources.opcua import values
from agent.sources.opcua.encoded import bare_results, read_results
from agent.sources.opcua.watches import states_passed
from agent.sources.source import LinkError
from simulators.servers.serving import serving
from simulators.simulation import Signal
from tests.agents import read_until
from tests.helpers import block, log_block

SIGNALS = [Signal("a", "float32"), Signal("b", "bool"), Signal("c", "float64")]


@pytest.mark.parametrize("mode", ["poll", "subscribe"])
async def test_each_value_has_its_own_quality(make_source, mode):
    async with serving("opcua", SIGNALS) as server:
        await server.publish(block({"a": [1.5], "b": [1], "c": [np.nan]}))
        keys = server.source_config()
        keys["tags"][0] |= {"scale": 2, "add": 1}
        keys["tags"] += [
            {"name": "gone", "node": "ns=2;s=gone"},
            {"name": "text", "node": "i=2261"},
            {"name": "invalid", "node": "ns=2;s=a", "invalid": [1.5]},
        ]
        reading = await make_source(keys, mode=mode).read()
    np.testing.assert_array_equal(reading.values, [4, 1, *[np.nan] * 4])
    assert np.flatnonzero(reading.discrete).tolist() == [1]
    assert reading.problems == {
        "c": "the server says BadSensorFailure",
        "gone": "the server says BadNodeIdUnknown",
        "text": "the value is not a number or a boolean",
        "invalid": "it reads 1.5, which is listed as invalid",
    }


async def test_a_subscribed_log_keeps_repeats_and_knows_what_it_missed(make_source):
    async with serving("opcua", [Signal("log", "log", ("a", "b"))]) as server:
        tag = {"name": "log", "kind": "log", "node": "ns=2;s=log.newest"}
        source = make_source(server.source_config(), tags=[tag], interval="100ms")

        async def events_up_to(last):
            readings = await read_until(source, lambda reading: last in reading.events["log"])
            return [event for reading in readings for event in reading.events["log"]]

        assert await events_up_to(LOST) == [LOST]
        await server.publish(log_block(["aaab"]))
        assert await events_up_to("2") == ["1", "1", "1", "2"]
        await source.close()
        await server.publish(log_block(["aab"]))
        assert await events_up_to("2") == [LOST, "2"]


@pytest.mark.parametrize("no_value", [-999.9, np.float32(-999.9), np.nan, np.inf])
def test_a_subscribed_state_does_not_pass_through_what_is_no_value(no_value):
    tag = OpcuaTag(name="mode", node="ns=2;s=mode", kind="discrete", scale=2, invalid=[-999.9])
    changes = [ua.DataValue(ua.Variant(float(raw))) for raw in (1, no_value, 2, 3)]
    assert states_passed(tag, changes) == ["2", "4"]


async def test_a_server_without_encryption_is_refused_by_default(make_source, tmp_path):
    async with serving("opcua", SIGNALS) as server:
        keys = server.source_config() | {"security": "encrypt", "pki": tmp_path}
        with pytest.raises(LinkError, match='or set security = "none"'):
            await make_source(keys).read()


@pytest.mark.parametrize("seed", range(20))
def test_the_quick_decoder_agrees_with_asyncua_and_refuses_what_is_cut_short(seed):
    rng, kinds = random.Random(seed), ua.VariantType

    def result():
        number = rng.uniform(-1e6, 1e6)
        forms = [(number, kinds.Float), (number, kinds.Double), (number > 0, kinds.Boolean)]
        forms += [(int(number), kinds.Int32), ([number] * 2, kinds.Double), ("text", kinds.String)]
        codes = [0, 0, 0x480, ua.StatusCodes.UncertainLastUsableValue, ua.StatusCodes.BadNoData]
        return ua.DataValue(
            ua.Variant(*rng.choice(forms)),
            rng.choice([None, *map(ua.StatusCode, codes)]),
            *(rng.choice([None, datetime.now(UTC)]) for _ in range(2)),
            SourcePicoseconds=rng.choice([None, None, 7]),
        )

    def meaning(each):
        try:
            return repr(values.good(each))
        except values.UnusableError as error:
            return str(error)

    answer = struct_to_binary(ua.ReadResponse(Results=[result() for _ in range(50)]))
    quick, whole = (decode(Buffer(answer)) for decode in (bare_results, read_results))
    assert list(map(meaning, quick)) == list(map(meaning, whole))
    assert any(isinstance(each, float) for each in quick)
    with pytest.raises((struct.error, ua.UaError)):
        bare_results(Buffer(answer[: rng.randrange(len(answer))]))
