"""Whole commands, from start to exit, in CPU time."""

import os
import resource
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.command import AGENT, agent
from benchmarks.speed.plant import TRAINING_SCANS, Plant, area_values, trained, write_recording
from benchmarks.speed.service import started
from benchmarks.table import Table

LONG_SCANS, TAGS = 100_000, 50
ROUNDS = 11


def seconds(*command: object) -> float:
    """On one thread. `agent status` may well exit with 1 or 2."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment)
    if done.returncode and not ("status" in command and "Gateway" in done.stdout):
        sys.exit(done.stderr or done.stdout)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def scoring(work: Path) -> Table:
    model = trained(work, TAGS, 0.1)
    normal = write_recording(work / "normal.csv", area_values(TAGS, TRAINING_SCANS, 999), 0.1)
    long = write_recording(work / "long.csv", area_values(TAGS, LONG_SCANS, 1), 0.1)
    own = seconds(*AGENT, "score", model, long)
    rows = [("`agent score`", f"{own:.1f} s", "")]
    for name, kind in (("The eager network", "eager"), ("PyOD's kNN", "knn")):
        theirs = seconds(sys.executable, "-m", "benchmarks.speed.batched", kind, normal, long)
        rows.append((name, f"{theirs:.1f} s", f"{theirs / own:.2f}"))
    return Table(
        "A long recording", (f"{LONG_SCANS:,} scans of {TAGS} tags", "CPU", "Times ours"), rows
    )


def start_up(work: Path) -> Table:
    def rows() -> Iterator[Sequence[str]]:
        plant = Plant(work, areas=1, tags=5, seconds=1, is_scored=False)
        config = plant.write_config()
        agent("replay", "--db", work / "replay.db")
        commands = {
            "Importing typer and sqlite-utils": (
                sys.executable,
                "-c",
                "import typer, sqlite_utils",
            ),
            "`agent --help`": (*AGENT, "--help"),
            "`agent status`": (*AGENT, "status", "--config", config),
            "`agent alerts`": (*AGENT, "alerts", "--db", work / "replay.db"),
        }
        with plant.playing(plant.values(600)), started(work, *AGENT, "run", "--config", config):
            times = np.median([[seconds(*c) for c in commands.values()] for _ in range(ROUNDS)], 0)
        for name, time in zip(commands, times, strict=True):
            yield name, f"{1000 * time:.0f} ms", f"{time / times[0]:.2f}"

    return Table("Short commands", ("", "CPU", "Ratio"), rows())


def others(work: Path) -> Table:
    """The replay's scenario is a recording here, so that it can have any size."""

    def column(tags: int, scans: int) -> list[str]:
        model, db = work / "own.model", work / "own.db"
        csv = write_recording(work / "own.csv", area_values(tags, scans, 3), 0.1)
        plant = Plant(work, areas=1, tags=tags, is_scored=False)
        config = plant.write_config()
        config.write_text(config.read_text().replace('"a0"', '"plant"\nmodel = "own.model"'))
        commands = (
            ("train", csv, "--out", model),
            ("replay", csv, "--model", model, "--db", db),
            ("tune", "--config", config, "--db", db),
            ("export", "--db", db),
        )
        return [f"{seconds(*AGENT, *command):.1f} s" for command in commands]

    names = ("`agent train`", "`agent replay`", "`agent tune`", "`agent export`")
    header = ("CPU", "2,000 scans of 12 tags", "40,000 scans of 150 tags")
    return Table(
        "Other commands", header, zip(names, column(12, 2_000), column(150, 40_000), strict=True)
    )
