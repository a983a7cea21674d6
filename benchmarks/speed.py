"""CPU and memory of `agent run` beside a stock client, for one area at 10 scans a second."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.command import AGENT, agent
from benchmarks.table import Setup, Table

SIZES = (20, 200)
BITS = 4
WARM_UP, MEASURED = 5, 20  # seconds


def write_recording(path: Path, tags: int) -> None:
    """Sensors that follow a few bits, which count in Gray code."""
    rng, scans = np.random.default_rng(0), np.arange(6_000)
    bits = ((scans // 10 ^ scans // 20)[:, None] >> np.arange(BITS)) & 1
    shape = (len(scans), tags - BITS)
    sensors = bits @ rng.normal(0, 5, (BITS, shape[1])) + rng.normal(50, 1, shape)
    header = ",".join(["time", *(f"t{number}" for number in range(tags))])
    table = np.column_stack((scans / 10, bits, sensors))
    np.savetxt(path, table, "%.3f", ",", header=header, comments="")


def cost(*command: object) -> tuple[float, float]:
    """CPU microseconds a scan once it is running, and peak MiB."""
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.DEVNULL) as process:
        folder = Path(f"/proc/{process.pid}")

        def cpu_after(seconds: float) -> int:
            time.sleep(seconds)
            return sum(int(f.read_text().split()[0]) for f in folder.glob("task/*/schedstat"))

        start, end = cpu_after(WARM_UP), cpu_after(MEASURED)
        peak = (folder / "status").read_text().partition("VmHWM:")[2].split()[0]
    return (end - start) / 1e3 / (10 * MEASURED), int(peak) / 1024


def tables(setup: Setup) -> Iterator[Table]:
    header = ("Tags", "Protocol", "CPU, against the stock loop", "Peak memory")
    yield Table("Cost", header, _rows(setup.work))


def _rows(work: Path) -> Iterator[list[object]]:
    recording, model, seconds = work / "r.csv", work / "r.model", WARM_UP + MEASURED + 1
    for tags in SIZES:
        write_recording(recording, tags)
        agent("train", recording, "--out", model)
        for protocol in ("modbus", "opcua"):
            config = work / f"{protocol}{tags}.toml"
            serve = ("simulate", recording, "--model", model, "--protocol", protocol, "--port", 0)
            command = [*AGENT, *map(str, serve), "--write-config", str(config)]
            with subprocess.Popen(command, stderr=subprocess.PIPE) as plant:
                assert plant.stderr and b"serving" in plant.stderr.readline()
                stock = cost(sys.executable, "-m", "benchmarks.stock", config, seconds)
                ours = cost(*AGENT, "run", "--config", config, "--duration", f"{seconds}s")
                plant.terminate()
            yield [tags, protocol, f"{ours[0] / stock[0]:.1f} times", f"{ours[1]:.0f} MiB"]
