"""The commands, each as a process of its own."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from agent.cli import app
from agent.times import iso
from tests.helpers import (
    AGENT,
    PAPER_MODEL,
    ROOT,
    WATER_MODEL,
    changed,
    csv_output,
    free_port,
    json_output,
    output,
    refusal,
    run,
    saved,
    simulated,
)


def water_config(folder, port=1, model=WATER_MODEL, old="", new=""):
    text = (ROOT / "configs/water-modbus.toml").read_text().replace(":5020", f":{port}")
    text = text.replace("../models/pretrained/water.model", str(model)).replace(old, new)
    (folder / "agent.toml").write_text(text)
    return folder / "agent.toml"


def wait_for_line(process, text):
    assert any(text in line for line in process.stderr)


def test_the_default_replay_finds_every_attack_and_alerts_lists_them(replayed):
    database, card = replayed
    assert (card["attacks"], card["detected"], card["false_alarms"]) == (7, 7, 0)
    alerts = json_output("alerts", "--db", database)
    assert [a["id"] for a in alerts] == [n for result in card["results"] for n in result["alerts"]]
    assert {"area", "kind", "started", "ended", "acknowledged", "tags", "summary"} < set(alerts[0])


def test_both_protocols_give_one_scorecard(replayed, tmp_path):
    assert json_output("replay", "--protocol", "opcua", cwd=tmp_path) == replayed[1]


@pytest.mark.parametrize("protocol", ["modbus", "opcua"])
def test_the_papers_plant_travels_as_an_event_log(protocol, tmp_path):
    card = output("replay", "paper", "--protocol", protocol, "--seed", 9, cwd=tmp_path)
    assert "Found 7 of 7 attacks in 1800 scans. False alarms: 0." in card
    assert "came (probability" in output("alerts", cwd=tmp_path)
    sent = [
        entry.value for entry in simulated("paper", 1_800, 9, attacked=True).rows(1, 1_800).entries
    ]
    cells = [row["log"] for row in csv_output("export", cwd=tmp_path)]
    assert "|".join(filter(None, cells)).split("|") == ["?", *sent]


def test_live_and_offline_scoring_agree(replayed, tmp_path):
    database, _ = replayed
    (tmp_path / "export.csv").write_text(output("export", "--db", database))
    alerts = json_output("alerts", "--db", database)
    with closing(sqlite3.connect(database)) as db:
        query = "SELECT time, min(score) FROM verdicts WHERE detector = ? GROUP BY time"
        live = {kind: dict(db.execute(query, [kind])) for kind in ("sensor", "event")}
    for recording in (database, tmp_path / "export.csv"):
        rows = csv_output("score", WATER_MODEL, recording)
        assert len(rows) == 2_400
        for row in rows:
            time = row["time"]
            for kind, column in (("sensor", "sensor_score"), ("event", "event_probability")):
                assert float(row[column] or -1) == pytest.approx(live[kind].get(time) or -1, 1e-3)
            is_open = any(a["started"] <= time < (a["ended"] or "9") for a in alerts)
            assert (row["alarm"], bool(row["tags"])) == (str(int(is_open)), is_open)


def test_score_gives_a_row_for_each_distinct_time_and_ignores_other_columns(tmp_path):
    (tmp_path / "r.csv").write_text("time,log,other\n1,a,x\n2,b|c,x\n3,d,x\n3,b,x\n4,,x\n")
    rows = csv_output("score", PAPER_MODEL, tmp_path / "r.csv")
    assert [(row["alarm"], row["tags"]) for row in rows] == [("0", "")] * 2 + [("1", "log")] * 2
    assert [bool(row["event_probability"]) for row in rows] == [False, True, True, False]
    assert float(rows[2]["event_probability"]) < 0.01


def test_alerts_and_export_filter(replayed):
    database, card = replayed
    bias = card["results"][1]
    window = ("--db", database, "--since", bias["start"], "--until", bias["end"])
    assert [a["id"] for a in json_output("alerts", *window, "--area", "plant")] == bias["alerts"]
    assert json_output("alerts", *window, "--kind", "event") == []
    assert csv_output("alerts", *window, "--csv")[0]["tags"].startswith("FT101")
    assert len(csv_output("export", *window)) == 60
    assert "The database has: plant" in refusal("alerts", "--db", database, "--area", "plnat")


def test_a_recording_with_attack_times_is_a_scenario(tmp_path):
    scans = changed(simulated("water", 400), "IT101", slice(200, 260), lambda values: values + 1)
    start, end = (iso(int(scans.times[row])) for row in (200, 259))
    (tmp_path / "attacks.csv").write_text(f"start,end,what\n{start},{end},[red]mixer\n")
    arguments = ("replay", saved(scans, tmp_path / "r.csv"), "--attacks", "attacks.csv")
    for _ in range(2):  # the second replaces the first's database
        card = output(*arguments, "--model", WATER_MODEL, cwd=tmp_path)
    assert "[red]mixer" in card
    assert "Found 1 of 1 attacks in 400 scans. False alarms: 0." in card
    assert len(json_output("alerts", cwd=tmp_path)) == 1


def test_run_retries_until_the_simulator_is_there_and_stops_cleanly(tmp_path):
    port = free_port()
    config = water_config(tmp_path, port)
    pipes = {"stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [*AGENT, "run", "--config", config, "--duration", "60s"], **pipes
    ) as agent:
        wait_for_line(agent, "cannot be read: cannot connect")
        simulate = ["simulate", "--port", str(port), "--write-config", tmp_path / "made.toml"]
        with subprocess.Popen([*AGENT, *simulate, "--duration", "60s"], **pipes) as plant:
            wait_for_line(agent, "alert ended")
            assert csv_output("export", "--config", config)
            agent.send_signal(signal.SIGTERM)
            assert agent.wait() == 0
            output("run", "--config", tmp_path / "made.toml", "--duration", "1s")
            plant.send_signal(signal.SIGINT)
            assert plant.wait() == 0
    rows = csv_output("export", "--config", config)
    assert (rows[0]["LT201"], float(rows[-1]["LT201"])) == ("", pytest.approx(45, abs=5))
    assert csv_output("export", "--config", tmp_path / "made.toml")[0]["LT201"]
    assert "real recordings" in refusal("replay", "--db", tmp_path / "agent.db")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": "absent.model"}, "cannot read the model"),
        ({"model": "agent.toml"}, "is damaged or is not a model"),
        ({"model": PAPER_MODEL}, "the model needs tags that are missing: log"),
        ({"old": '"1s"', "new": '"100ms"'}, "a scan every 1s, not every 100ms"),
        ({"old": "unit", "new": "units"}, "unknown key 'units'"),
    ],
)
def test_run_refuses_a_bad_config_or_model_before_it_makes_anything(tmp_path, change, message):
    assert message in refusal("run", "--config", water_config(tmp_path, **change))
    assert [path.name for path in tmp_path.iterdir()] == ["agent.toml"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run"], "agent.toml: No such file"),
        (["run", "--duration", "30"], "not a duration"),
        (["alerts"], "--config FILE or --db FILE"),
        (["alerts", "--since", "1h", "--until", "2h"], "--since is later than --until"),
        (["export", "--db", "x.db"], "there is no database at x.db"),
        (["replay", "watr"], "Give blender, paper, water"),
        (["score", WATER_MODEL, "x.csv"], "x.csv: No such file"),
    ],
)
def test_a_users_mistake_gets_a_message(arguments, message, tmp_path):
    assert message in refusal(*arguments, cwd=tmp_path)


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT)


def test_train_says_what_to_install_when_torch_is_missing():
    done = python(
        "import sys; sys.modules['torch'] = None; sys.argv[1:] = ['train', 'x', '--out', 'y'];"
        "from agent.cli import main; main()"
    )
    assert done.returncode == 1
    assert "the `train` extra" in done.stderr


def test_telemetry_is_off_before_onnxruntime_is_imported():
    # The hook stops the import, so the runtime never loads with telemetry on.
    done = python(
        "import os, sys\n"
        "os.environ.pop('ORT_DISABLE_TELEMETRY', None)\n"
        "def hook(event, args):\n"
        "    if event == 'import' and args[0] == 'onnxruntime':\n"
        "        sys.exit(os.environ.get('ORT_DISABLE_TELEMETRY', 'unset'))\n"
        "sys.addaudithook(hook)\n"
        "import agent.service.agent\n"
        "print('recording needs none of it')\n"
        "agent.detection.runtime.Network(b'')"
    )
    assert (done.stdout.strip(), done.stderr.strip()) == ("recording needs none of it", "1")


@pytest.mark.parametrize("command", [c.callback.__name__ for c in app.registered_commands])
def test_each_command_has_an_example_and_is_in_the_manual(command):
    assert f"Example: agent {command}" in run(command, "--help").stdout
    assert f"## agent {command}" in (ROOT / "docs/commands.md").read_text()
