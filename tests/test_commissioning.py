"""init, probe and check, as a user runs them."""

import asyncio
import re
import socket
import struct
import tomllib

import pytest

from agent.config.schema import load_config
from agent.store.lock import lock
from tests.helpers import WATER_MODEL, csv_output, free_port, output, refusal
from tests.peers.node_opcua import NodeOpcua, node

URL = "modbus-tcp://127.0.0.1:5020"
KEPWARE = '''\
Tag Name,Address,Data Type,Respect Data Type,Client Access,Scan Rate,Scaling,Raw Low,Raw High,\
Scaled Low,Scaled High,Scaled Data Type,Clamp Low,Clamp High,Eng Units,Description,Negate Value
"Tank.Level","400001",Word,1,RO,100,Linear,4000,20000,0,8,Float,0,0,"m","Tank ""A""",0
"Power","300003",Float,1,RO,100,,,,,,,,,,"",
"Alarm","400010.3",Boolean,1,RO,100,,,,,,,,,,"",
"Pump","010001",Boolean,1,RO,100,,,,,,,,,,"",
"Zone","400021[2]",Long Array,1,RO,100,,,,,,,,,,"",
"Hex","H4000A",Word,1,RO,100,,,,,,,,,,"",
"Batch","400031.20H",String,1,RO,100,,,,,,,,,,"",
'''


@pytest.fixture
def agent(tmp_path):
    return lambda *arguments: asyncio.to_thread(output, *arguments, cwd=tmp_path)


@pytest.fixture
def tag_list(tmp_path):
    def write(text):
        (tmp_path / "tags.csv").write_text(text, encoding="utf-8-sig")
        return "--tags", tmp_path / "tags.csv", "--out", tmp_path / "agent.toml"

    return write


def tags_in(folder):
    return tomllib.loads((folder / "agent.toml").read_text())["source"][0]["tags"]


async def test_from_a_register_list_to_a_recording(device, agent, tag_list, tmp_path):
    device.holding.update(enumerate((*struct.unpack(">2H", struct.pack(">f", 229))[::-1], 2, 215)))
    rows = "volts;40001;REAL;;V", "mode;40003;word;;;1=auto|2=hand", "heat;40004;int;0,1;°C"
    arguments = tag_list("\n".join(["Name;Reference;Type;Scale;Units;Names", *rows]))
    await agent("init", device.url, *arguments)

    warning = 'volts reads 2.42e-41 as ABCD, which is unlikely. It fits order = "CDAB" (229)'
    assert warning in await agent("check")
    config = tmp_path / "agent.toml"
    config.write_text(config.read_text().replace('"ABCD"', '"CDAB"'))
    report = await agent("check")
    assert "holding offsets 0 to 3 (references 40001 to 40004): volts, mode, heat" in report
    assert "1.0 requests/s, 29 bytes/s" in report
    assert "Warning" not in report
    shown = await agent("probe")
    assert all(value in shown for value in ("229 V", "2 (hand)", "21.5 °C", "0000 4365"))
    await agent("run", "--duration", "500ms")
    (row,) = csv_output("export", "--config", config)
    assert list(row.values())[1:] == ["229", "2", "21.5"]


async def test_probe_shows_each_order_beside_an_address_and_corrects_nothing(device, agent):
    device.holding.update({4: 0x4365, 5: 0x8000, 6: 0x4248, 7: 0x0000})
    shown = await agent("probe", device.url, "--reference", "40006", "--order", "cdab")
    assert re.search(r"^40006 +50\.125 +good +40006 +5 +8000 4248", shown, re.M)
    grid = [line.split() for line in shown.splitlines() if re.match(r"[-+]\d", line)]
    assert [row[:3] for row in grid] == [
        ["-1", "40005", "4"],
        ["+0", "40006", "5"],
        ["+1", "40007", "6"],
    ]
    assert (grid[0][5:7], grid[1][6], grid[2][5]) == (["229.5*", "-2.41766e-41"], "50.125*", "50*")
    assert {function for function, _, _ in device.requests} == {3}


def test_probe_fails_with_the_cause_where_nothing_listens():
    assert "refused" in refusal("probe", f"modbus-tcp://127.0.0.1:{free_port()}")


def test_a_kepware_list_needs_what_it_does_not_say(tag_list, tmp_path):
    arguments = "init", URL, *tag_list(KEPWARE)
    message = refusal(*arguments, input="")
    assert "--order" in message
    assert "--first-offset" in message
    assert "2 more are left out" in output(*arguments, "--order", "CDAB", "--first-offset", 0)
    assert [tuple(tag.values()) for tag in tags_in(tmp_path)] == [
        ("Tank.Level", "holding", 0, "uint16", 0.0005, -2, "m"),
        ("Power", "input", 2, "float32"),
        ("Alarm", "holding", 9, "bool", 3),
        ("Pump", "coil", 10_000, "bool"),
        ("Zone[0]", "holding", 20, "int32"),
        ("Zone[1]", "holding", 22, "int32"),
    ]
    assert load_config(tmp_path / "agent.toml").sources[0].order == "CDAB"
    assert "exists already" in refusal(*arguments)


@pytest.mark.parametrize(
    ("text", "messages"),
    [
        ("name,address,type\na,40001,int", ["unknown column 'address'; did you mean 'reference'"]),
        ("name,reference,type\na,40000,int\nb,4,int", ["line 2: reference: 40000", "line 3: coil"]),
        ("name,reference,type\na,40001,int\na,40002,int", ["more than one tag is named a"]),
        ('name,reference,type,scale\na,40001,int,"1,000"', ["may have a thousands separator"]),
        ("name;reference;type;scale\na;40001;int;1.000", ["may have a thousands separator"]),
        ("name,reference,type,Gain\na,40001,int,2", ["did you mean 'scale'"]),
    ],
)
def test_each_mistake_in_a_tag_list_is_named(tag_list, tmp_path, text, messages):
    message = refusal("init", URL, *tag_list(text))
    assert all(part in message for part in messages)
    assert not (tmp_path / "agent.toml").exists()


def test_text_in_a_tag_list_stays_text(tag_list, tmp_path):
    output(
        "init",
        URL,
        *tag_list('name,reference,type,description,page\n"a"" }]",1,bool,"b\n[store]",7'),
    )
    assert [tag["name"] for tag in tags_in(tmp_path)] == ['a" }]']


async def test_from_a_browse_to_a_recording(agent, tmp_path):
    async with NodeOpcua(tmp_path) as server:
        await server.set(**{f"v{n}": float(n) for n in range(30)}, pair=[1, 2], text="a", time=3)
        await server.do("gauge", "pressure", 2.5)
        pinned = server.url, "--set", f"server_certificate={server.certificate}"
        assert re.search(r"Plant/pressure +2\.5 bar +Double +good", await agent("probe", *pinned))
        await agent("init", *pinned)
        await agent("run", "--duration", "3s")
    tags = {tag.pop("name"): tag for tag in tags_in(tmp_path)}
    assert set(tags) == {
        *(f"v{n}" for n in range(30)),
        "pair[0]",
        "pair[1]",
        "Plant.time",
        "pressure",
    }
    assert (tags["pair[1]"], tags["pressure"]["units"]) == (
        {"node": node("pair"), "index": 1},
        "bar",
    )
    row = csv_output("export", "--config", tmp_path / "agent.toml")[-1]
    assert (row["v29"], row["pair[1]"], row["pressure"]) == ("29", "2", "2.5")


def test_check_reports_every_mistake_at_once(tmp_path):
    (tmp_path / "agent.toml").write_text(f"""
        [[source]]
        name = "a"
        url = "modbus-rtu:///dev/null"
        tags = [
          {{ name = "x", reference = 40001, type = "int16", scael = 2 }},
          {{ name = "x", reference = 1, type = "int16", scale = 0 }},
        ]
        [[source]]
        name = "b"
        url = "modbus-rtu:///dev/null"
        baud = 9600
        parity = "none"
        [[area]]
        name = "plant"
        tags = ["x", "y*"]
        model = "{WATER_MODEL}"
        [[area]]
        name = "other"
        model = "gone.model"
    """)
    lines = refusal("check", cwd=tmp_path).splitlines()
    expected = [
        *("did you mean 'scale'", "scale cannot be 0", "is one bit", "needs baud and parity"),
        *("more than one tag is named x", "share a link", "'b': it has no tags"),
        *("no tag matches y*", "the model needs tags that are missing", "gone.model: No such file"),
    ]
    assert len(lines) == len(expected)
    assert all(part in line for part, line in zip(expected, lines, strict=True))


def test_check_gives_the_share_of_a_serial_line_and_passes_without_the_device(tmp_path):
    tags = ", ".join(f'{{name="t{n}", reference={40001 + n}, type="int16"}}' for n in range(100))
    keys = f'url = "modbus-rtu://{tmp_path}/gone"\nbaud = 9600\nparity = "even"\ninterval = "250ms"'
    (tmp_path / "agent.toml").write_text(f'[[source]]\nname = "a"\n{keys}\ntags = [{tags}]')
    report = output("check", cwd=tmp_path)
    # (8 + 205 + 3.5) bytes of 11 bits, four times a second
    assert "99% of the line's time" in report
    assert "reads will overrun" in report
    assert "was not read" in report
    assert "was not read" not in output("check", "--offline", cwd=tmp_path)


def test_check_needs_a_secret_s_file_but_not_what_only_the_service_has(tmp_path):
    text = f"""
        [[source]]
        name = "a"
        url = "opc.tcp://127.0.0.1:{free_port()}"
        username = "op"
        password.file = "plc"
        tags = [{{ name = "x", node = "i=1" }}]
    """
    (tmp_path / "agent.toml").write_text(text)
    assert "password: there is no file plc" in refusal("check", cwd=tmp_path)
    (tmp_path / "agent.toml").write_text(text.replace(".file", ".credential"))
    assert "exists only in a systemd unit" in output("check", cwd=tmp_path)


def test_check_warns_of_a_taken_metrics_port_unless_the_agent_runs(tmp_path, database):
    port, tag = free_port(), '{ name = "x", reference = 1, type = "bool" }'
    source = f'[[source]]\nname = "a"\nurl = "modbus-tcp://127.0.0.1:{free_port()}"\ntags = [{tag}]'
    (tmp_path / "agent.toml").write_text(f'metrics.listen = "127.0.0.1:{port}"\n{source}')
    warning = f"the metrics cannot be served on 127.0.0.1:{port}: Address already in use"
    assert "metrics cannot" not in output("check", cwd=tmp_path)
    with socket.create_server(("127.0.0.1", port)):
        assert warning in output("check", cwd=tmp_path)
        assert warning not in output("check", "--offline", cwd=tmp_path)
        with lock(database):
            assert warning not in output("check", cwd=tmp_path)


def test_check_warns_of_overlaps_and_of_a_flood(tmp_path):
    tags = ", ".join(f'{{name="t{n}", reference=4000{n}, type="float32"}}' for n in (1, 2))
    text = f'[[source]]\nname = "a"\nurl = "{URL}"\ninterval = "1ms"\ntags = [{tags}]'
    (tmp_path / "agent.toml").write_text(text)
    report = output("check", "--offline", cwd=tmp_path)
    assert "t2 starts inside t1" in report
    assert "may disturb" in report
