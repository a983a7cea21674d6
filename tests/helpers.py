import csv
import json
import socket
import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np

from agent.detection.monitor import Monitor
from agent.detection.settings import Settings
from agent.recordings.writer import write_csv
from agent.scans import Block, Entry, join, qualify
from agent.times import SECOND
from simulators.plant import Plant
from simulators.scenario import load_scenario

ROOT = Path(__file__).parent.parent
WATER_MODEL = ROOT / "models/pretrained/water.model"
PAPER_MODEL = ROOT / "models/pretrained/paper.model"
AGENT = [sys.executable, "-m", "agent"]


def run(*arguments, **options):
    command = [*AGENT, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def output(*arguments, **options):
    done = run(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refusal(*arguments, **options):
    """The message of a command that must fail cleanly."""
    done = run(*arguments, **options)
    assert done.returncode != 0
    assert "Traceback" not in done.stderr, done.stderr
    return done.stderr


def json_output(*arguments, **options):
    return json.loads(output(*arguments, "--json", **options))


def csv_output(*arguments, **options):
    return list(csv.DictReader(output(*arguments, **options).splitlines()))


def simulated(name, scans, seed=5, attacked=False):
    return join(list(islice(Plant(load_scenario(name), seed, attacked).scans(), scans)))


def block(columns, entries=(), logs=(), times=None):
    values = np.array(list(columns.values()), float).T.copy()
    times = np.arange(len(values)) if times is None else np.array(times)
    entries = tuple(Entry(*entry) for entry in entries)
    return Block(tuple(columns), frozenset(logs), times * SECOND, values, qualify(values), entries)


def log_block(scans):
    """A scan for each string, with an entry of the tag `log` for each letter."""
    entries = [(row, "log", event) for row, events in enumerate(scans) for event in events]
    return block({"log": [0] * len(scans)}, entries, ["log"])


def judge(model, scans, **settings):
    return Monitor("area", model, Settings(**settings)).feed(scans)


def alerts_of(outcome):
    """Each alert as it stood last."""
    return list({(alert.kind, alert.started): alert for alert in outcome.changes}.values())


def changed(scans, tag, rows, change):
    values = scans.values.copy()
    column = scans.tags.index(tag)
    values[rows, column] = change(values[rows, column])
    return Block(scans.tags, scans.logs, scans.times, values, qualify(values), scans.entries)


def saved(scans, path):
    with path.open("w", newline="") as file:
        write_csv(scans.tags, [scans], file)
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
