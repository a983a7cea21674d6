"""How long `agent train` takes, beside starting it and importing what it needs."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

from agent.recordings.writer import write_csv
from benchmarks.command import agent
from benchmarks.simulated_plants import Site
from benchmarks.table import Setup, Table

AREAS = (("water", 400), ("paper", 400), ("water + water + blender", 400))
LARGE = ("water + water + blender", 10_000)
REPEATS = 3
START_UP = "import agent.cli.train, agent.cli.recordings, agent.model_file, models.training"


def tables(setup: Setup) -> Iterator[Table]:
    yield Table(
        "Training time", ("Plant", "Tags", "Scans", "Seconds", "Less start-up"), _rows(setup)
    )


def _rows(setup: Setup) -> Iterator[list[object]]:
    start_up = _seconds(partial(subprocess.run, [sys.executable, "-c", START_UP], check=True))
    recording, model = setup.work / "normal.csv", setup.work / "model"
    for name, scans in (*AREAS, LARGE):
        site = Site(name)
        site.training_scans = scans
        block = site.normal()
        with recording.open("w", newline="") as file:
            write_csv(block.tags, [block], file)
        logs = [option for log in block.logs for option in ("--events", log)]
        seconds = _seconds(partial(agent, "train", recording, "--out", model, *logs))
        yield [name, len(block.tags), f"{scans:,}", f"{seconds:.1f}", f"{seconds - start_up:.1f}"]


def _seconds(action: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS):
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return min(times)
