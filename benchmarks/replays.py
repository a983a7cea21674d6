"""The bundled plants on both protocols, with seeds that training did not use."""

import json
import time
from collections.abc import Iterator
from itertools import product
from statistics import median

from benchmarks.command import agent, replay
from benchmarks.table import Setup, Table

SEEDS = 5


def tables(setup: Setup) -> Iterator[Table]:
    header = ("Plant", "Protocol", "Attacks found", "False alarms", "Median delay", "One replay")
    runs = product(("water", "blender", "paper"), ("modbus", "opcua"))
    yield Table("Replays", header, (_row(setup, *run) for run in runs))


def _row(setup: Setup, scenario: str, protocol: str) -> list[object]:
    """An attack is found if `agent alerts` lists its alert."""
    database = setup.work / "replay.db"
    seconds, delays, attacks, false = [], [], 0, 0
    for seed in range(1, 1 + (setup.seeds or SEEDS)):
        began = time.perf_counter()
        card = replay(scenario, "--protocol", protocol, "--seed", seed, "--db", database)
        seconds.append(time.perf_counter() - began)
        listed = {a["id"] for a in json.loads(agent("alerts", "--json", "--db", database))}
        delays += [r["delay_seconds"] for r in card["results"] if listed & set(r["alerts"])]
        attacks, false = attacks + card["attacks"], false + card["false_alarms"]
    found = f"{len(delays)} of {attacks}"
    return [scenario, protocol, found, false, f"{median(delays):g} s", f"{median(seconds):.1f} s"]
