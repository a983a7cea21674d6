"""`agent run`: its CPU and memory, how it scales, and how soon it stores an alert."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agent.scans import join
from agent.store.blocks import StoredArea
from agent.store.database import reading
from agent.times import SECOND, parse_iso
from benchmarks.command import AGENT
from benchmarks.speed.plant import BITS, HERE, Plant, wait_for
from benchmarks.table import Table

ON_ONE_CORE = ("taskset", "--cpu-list", max(os.sched_getaffinity(0)))
WARM_UP, MEASURED, ROUNDS = 10, 20, 3  # seconds, twice; and runs of each, in turn
ATTACKS, ATTACK_EVERY = 200, 4  # scans


class Cost(NamedTuple):
    cpu: float  # milliseconds a second
    memory: float  # MiB at the peak
    libraries: float  # MiB of it that are mapped files, which the kernel may drop
    alerts: int  # none, if the plant is played as it was learnt


@contextmanager
def started(work: Path, *command: object) -> Iterator[int]:
    """Its log is in the work folder."""
    with (
        (work / "log").open("w") as log,
        subprocess.Popen(list(map(str, command)), stderr=log) as process,
    ):
        try:
            wait_for("connected", work / "log", process)
            yield process.pid
        finally:
            process.terminate()


def cost(plant: Plant, *command: object) -> Cost:
    config = plant.write_config()
    scans = round((WARM_UP + MEASURED + 30) / plant.seconds)
    with plant.playing(plant.values(scans)), started(plant.work, *command, config) as pid:
        own = Path(f"/proc/{pid}")

        def cpu_after(seconds: float) -> int:
            time.sleep(seconds)
            return sum(int(f.read_text().split()[0]) for f in own.glob("task/*/schedstat"))

        start, end = cpu_after(WARM_UP), cpu_after(MEASURED)
        sizes = dict(re.findall(r"(\w+):\s+(\d+) kB", (own / "status").read_text()))
    alerts = (plant.work / "log").read_text().count("] alert id=")
    peak, libraries = (int(sizes[name]) / 1024 for name in ("VmHWM", "RssFile"))
    return Cost((end - start) / 1e6 / MEASURED, peak, libraries, alerts)


def ours(plant: Plant) -> Cost:
    return cost(plant, *ON_ONE_CORE, *AGENT, "run", "--config")


def stock(plant: Plant) -> Cost:
    return cost(plant, *ON_ONE_CORE, sys.executable, "-P", HERE / "stock.py")


def against_stock(work: Path) -> Table:
    def row(name: str, plant: Plant) -> tuple[str, ...]:
        (own, *memory, alerts), (theirs, *_) = np.median(
            [(ours(plant), stock(plant)) for _ in range(ROUNDS)], 0
        )
        sizes = (f"{size:.0f} MiB" for size in memory)
        return name, f"{own:.1f}", f"{theirs:.1f}", f"{own / theirs:.2f}", *sizes, f"{alerts:.0f}"

    plant = Plant(work)
    plants = {
        "Modbus, 1,000 tags in 10 areas": plant,
        "OPC UA, the same": replace(plant, protocol="opcua"),
        "Modbus, the same but only recorded": replace(plant, is_scored=False),
        "Modbus, 20 tags in one area": replace(plant, areas=1, tags=20),
    }
    header = (
        "Every 100 ms",
        "CPU, ms a second",
        "Stock loop",
        "Ratio",
        "Peak memory",
        "Of it, library code",
        "Alerts",
    )
    return Table("agent run", header, (row(*each) for each in plants.items()))


def scaling(work: Path) -> Table:
    def row(plant: Plant) -> tuple[object, ...]:
        cpu, memory, *_ = ours(plant)
        tags = plant.areas * plant.tags
        return (
            f"{tags:,}",
            plant.sources,
            f"{cpu:.1f}",
            f"{1000 * cpu / tags:.1f}",
            f"{memory:.0f} MiB",
            _missed(plant),
        )

    plants = [Plant(work, areas=1, tags=5, seconds=1, is_scored=False)]
    plants += [Plant(work, areas=count, sources=count, seconds=1) for count in (10, 100)]
    header = (
        "Tags, each second",
        "Sources",
        "CPU, ms a second",
        "µs a value",
        "Peak memory",
        "Scans missed",
    )
    return Table("From idle to large", header, map(row, plants))


def latency(work: Path) -> Table:
    """From the server's last answer of a scan to the log's line, which follows the commit."""
    plant = Plant(work)
    values = plant.values(200 + ATTACKS * ATTACK_EVERY)
    rows = 100 + ATTACK_EVERY * np.arange(ATTACKS)
    for number, row in enumerate(rows):
        values[row : row + 2, number % plant.areas * plant.tags + BITS + number % 90] += 40
    config = plant.write_config(sensors={"on_delay": 1, "off_delay": 1})
    with plant.playing(values) as notes, started(work, *AGENT, "run", "--config", config):
        time.sleep((rows[-1] + 20) * plant.seconds)
    served = np.array(notes.read_text().split()[1:], int)[rows]
    lines = re.findall(
        r"(\S+) \[warning *\] alert id=\d+ kind=sensor of=a(\d+)", (work / "log").read_text()
    )
    delays = [
        min(
            (
                t
                for text, area in lines
                if int(area) == n % plant.areas and (t := parse_iso(text) - at) > 0
            ),
            default=np.inf,
        )
        for n, at in enumerate(served.tolist())
    ]
    figures = [f"{delay / 1000:.1f} ms" for delay in np.percentile(delays, (50, 99, 100))]
    return Table(
        "From a scan to its stored alert",
        ("Attacks", "Median", "99th percentile", "Worst"),
        [(ATTACKS, *figures)],
    )


def _missed(plant: Plant) -> int:
    """A scan without good values counts too."""
    missed = 0
    with reading(plant.work / "agent.db") as db:
        for area in range(plant.areas):
            scans = join(list(StoredArea(db, f"a{area}").blocks()))
            times = scans.times[~scans.quality.any(axis=1)]
            missed += int((np.round(np.diff(times) / SECOND / plant.seconds).clip(1) - 1).sum())
    return missed
