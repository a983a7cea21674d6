"""Time and memory of `train` and `score`, for a week of 100 tags at 1 Hz and a tenth of that."""

import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from agent.times import DAY, SECOND
from benchmarks.command import AGENT
from benchmarks.simulated_plants import Site
from benchmarks.table import Setup, Table

SITE = "water + water + water + water + blender + blender"
WEEK = 7 * DAY // SECOND


def tables(setup: Setup) -> Iterator[Table]:
    header = ("Scans", "MB of CSV", "train", "Peak", "score", "Peak")
    yield Table(
        "Long recordings", header, (_row(setup.work, scans) for scans in (WEEK // 10, WEEK))
    )


def write_recording(path: Path, scans: int) -> None:
    with path.open("w") as file:
        for number, block in enumerate(Site(SITE).undisturbed(scans)):
            header = "" if number else ",".join(["time", *block.tags])
            formats = ["%d", *["%.6g"] * len(block.tags)]
            table = np.column_stack((block.times // SECOND, block.values))
            np.savetxt(file, table, formats, ",", header=header, comments="")


def _row(work: Path, scans: int) -> list[object]:
    recording, model = work / "normal.csv", work / "model"
    write_recording(recording, scans)
    costs = *_cost("train", recording, "--out", model), *_cost("score", model, recording)
    return [f"{scans:,}", round(recording.stat().st_size / 1e6), *costs]


def _cost(*arguments: object) -> tuple[str, str]:
    began, quiet = time.perf_counter(), subprocess.DEVNULL
    process = subprocess.Popen([*AGENT, *map(str, arguments)], stdout=quiet, stderr=quiet)
    peaks = []
    while process.poll() is None:  # its ru_maxrss would count what this process holds
        peaks += re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        time.sleep(0.1)
    assert process.returncode == 0, f"agent {arguments[0]} failed"
    return f"{time.perf_counter() - began:.0f} s", f"{int(peaks[-1]) / 1024:,.0f} MiB"
