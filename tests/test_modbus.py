import asyncio
import random
import struct

import numpy as np
import pytest

from agent.config.modbus import ModbusConfig, ModbusTag
from agent.scans import LOST
from agent.sources.modbus.plan import Plan
from agent.sources.modbus.source import ModbusSource
from agent.sources.source import LinkError
from tests.device import Device

FORMATS = {
    **{"int16": "h", "uint16": "H", "int32": "i", "uint32": "I"},
    **{"int64": "q", "uint64": "Q", "float32": "f", "float64": "d"},
}
LOG = {"name": "log", "kind": "log", "table": "holding", "type": "uint16"}
LOG |= {"counter": 0, "offset": 1, "length": 4}


@pytest.fixture
async def device():
    async with Device() as device:
        yield device


@pytest.fixture
async def connect(device):
    sources = []

    async def connect(*tags):
        sources.append(
            ModbusSource(ModbusConfig(name="p", url=device.url, tags=tags, timeout="200ms"))
        )
        await sources[-1].connect()
        return sources[-1]

    yield connect
    for source in sources:
        await source.close()


def word(name, offset):
    return {"name": name, "table": "holding", "offset": offset, "type": "uint16"}


def on_the_wire(data, order):
    words = [data[i : i + 2] for i in range(0, len(data), 2)]
    words = words[::-1] if order in ("CDAB", "DCBA") else words
    return [int.from_bytes(w, "little" if order in ("BADC", "DCBA") else "big") for w in words]


@pytest.mark.parametrize("seed", range(10))
async def test_any_mix_of_types_orders_and_tables_reads_back(device, connect, seed):
    rng = random.Random(seed)
    tags, expected, ends = [], [], dict.fromkeys(range(1, 5), 0)
    for number in range(200):
        function = rng.choice([1, 2, 3, 3, 3, 4])
        offset = ends[function] + rng.choice([0] * 60 + [1, 7])
        kind, order = rng.choice(list(FORMATS)), rng.choice(["ABCD", "CDAB", "BADC", "DCBA"])
        if function <= 2:
            kind, value = "bool", rng.randrange(2)
            words = [value]
        else:
            data = rng.randbytes(struct.calcsize(FORMATS[kind]))
            (value,), words = struct.unpack(">" + FORMATS[kind], data), on_the_wire(data, order)
        device.tables[function] |= dict(enumerate(words, offset))
        ends[function] = offset + len(words)
        table = ["coil", "discrete", "holding", "input"][function - 1]
        tags.append({"name": f"t{number}", "table": table, "offset": offset, "type": kind})
        tags[-1] |= {} if kind == "bool" else {"order": order}
        expected.append(float(value))

    reading = await (await connect(*tags)).read()

    np.testing.assert_array_equal(reading.values, expected)
    assert not reading.problems
    assert all(count <= 125 for function, _, count in device.requests if function > 2)
    assert len(device.requests) < 20


def test_tags_that_touch_or_overlap_share_a_request_and_gaps_are_not_read():
    tags = [word("a", 5), word("b", 0), word("c", 1) | {"type": "uint32"}, word("d", 1)]
    plan = Plan([ModbusTag(**tag) for tag in tags])
    assert plan.requests == [("holding", 0, 3), ("holding", 5, 1)]
    assert plan.decode([7, 1, 2, 9]).tolist() == [9, 7, 0x10002, 1]


async def test_a_refused_request_spoils_only_its_own_tags(device, connect):
    device.holding[0] = 123
    reading = await (await connect(word("a", 0) | {"scale": 0.5}, word("b", 9))).read()
    np.testing.assert_array_equal(reading.values, [61.5, np.nan])
    assert "illegal data address" in reading.problems["b"]


async def test_a_short_reply_is_no_reading(device, connect):
    device.holding.update({0: 1, 1: 2})
    device.shorten = True
    with pytest.raises(LinkError, match="wrong length"):
        await (await connect(word("a", 0), word("b", 1))).read()


async def test_silence_is_reported_with_the_unit_and_the_timeout(device, connect):
    device.before_reply = lambda *request: asyncio.sleep(1)
    with pytest.raises(LinkError, match="unit 1 gave no valid answer within 200ms"):
        await (await connect(word("a", 0))).read()


def append(device, *codes):
    for code in codes:
        device.holding[1 + device.holding[0] % 4] = code
        device.holding[0] = (device.holding[0] + 1) % 2**16


async def test_an_event_log_keeps_repeats_and_marks_an_overflow(device, connect):
    device.holding.update({0: 65534, 1: 0, 2: 0, 3: 0, 4: 0})
    source = await connect(LOG | {"names": {7: "start"}})
    assert (await source.read()).events == {"log": [LOST]}
    append(device, 7, 7, 8)
    assert (await source.read()).events == {"log": ["start", "start", "8"]}
    assert (await source.read()).events == {}
    append(device, 1, 2, 3, 4, 5, 6)
    assert (await source.read()).events == {"log": [LOST, "4", "5", "6"]}


async def test_events_written_during_a_read_are_not_taken_for_older_ones(device, connect):
    device.holding.update(dict.fromkeys(range(5), 0))
    source = await connect(LOG)
    await source.read()
    append(device, 1, 2, 3)

    async def overwrite(function, offset, count):
        if offset == 1:
            device.before_reply = None
            append(device, 4, 5)

    device.before_reply = overwrite
    assert (await source.read()).events == {"log": [LOST, "3"]}
    assert (await source.read()).events == {"log": ["4", "5"]}
