"""A plant of like areas, its models and its config, played by libmodbus or node-opcua."""

import subprocess
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit

from agent.scans import Floats
from benchmarks.command import agent

HERE = Path(__file__).parent
BITS = 4
TRAINING_SCANS = 6_000
PORT = 28_500


def area_values(tags: int, scans: int, seed: int) -> Floats:
    """Sensors that follow a few bits, of which one changes in every tenth scan."""
    steps = (np.arange(scans) + 7 * seed) // 10 % 2**BITS
    bits = ((steps ^ steps // 2)[:, None] >> np.arange(BITS)) & 1
    effects = np.random.default_rng(0).normal(0, 5, (BITS, tags - BITS))
    noise = np.random.default_rng(seed + 1).normal(50, 1, (scans, tags - BITS))
    return np.column_stack((bits, bits @ effects + noise))


def write_recording(path: Path, values: Floats, seconds: float) -> Path:
    header = ",".join(["time", *(f"a0_{number}" for number in range(values.shape[1]))])
    table = np.column_stack((np.arange(len(values)) * seconds, values))
    np.savetxt(path, table, "%.5f", ",", header=header, comments="")
    return path


def trained(work: Path, tags: int, seconds: float) -> Path:
    if not (model := work / f"{tags}-{seconds}.model").exists():
        normal = write_recording(
            work / "normal.csv", area_values(tags, TRAINING_SCANS, 999), seconds
        )
        agent("train", normal, "--out", model)
    return model


@dataclass(frozen=True)
class Plant:
    work: Path
    protocol: str = "modbus"
    areas: int = 10
    tags: int = 100  # in each area
    sources: int = 1
    seconds: float = 0.1
    is_scored: bool = True

    def values(self, scans: int) -> Floats:
        return np.hstack([area_values(self.tags, scans, area) for area in range(self.areas)])

    def write_config(self, **settings: Any) -> Path:
        """Each area has a model file of its own, with the same weights."""
        areas: list[dict[str, Any]] = [
            {"name": f"a{n}", "tags": [f"a{n}_*"]} | settings for n in range(self.areas)
        ]
        for area in areas if self.is_scored else ():
            area["model"] = f"{area['name']}.model"
            _rename_tags(trained(self.work, self.tags, self.seconds), self.work / area["model"])
        for old in self.work.glob("agent.db*"):
            old.unlink()
        config = {"source": list(map(self._source, range(self.sources))), "area": areas}
        (path := self.work / "agent.toml").write_text(tomlkit.dumps(config))
        return path

    @contextmanager
    def playing(self, values: Floats) -> Iterator[Path]:
        """For one client. Yields the file in which Modbus notes when each scan was served."""
        values.astype(">f4").tofile(rows := self.work / "rows")
        each = values.shape[1] // self.sources
        command: list[object] = ["node", HERE / "opcua_player.js", rows, PORT, each, self.work]
        if self.protocol == "modbus":
            command = [self.work / "player", rows, PORT, self.sources, each]
            build = ("cc", "-O2", HERE / "modbus_player.c", "-lmodbus", "-o", self.work / "player")
            subprocess.run(build, check=True)
        with (
            (notes := self.work / "served").open("w") as out,
            subprocess.Popen(list(map(str, command)), stdout=out) as player,
        ):
            try:
                wait_for("ready", notes, player)
                yield notes
            finally:
                player.kill()

    def _source(self, number: int) -> dict[str, Any]:
        each = self.areas * self.tags // self.sources
        names = ("a{}_{}".format(*divmod(number * each + n, self.tags)) for n in range(each))
        keys: dict[str, Any] = {"name": f"plc{number}", "interval": f"{self.seconds}s"}
        if self.protocol == "opcua":
            tags = [{"name": name, "node": f"ns=1;s=t{n}"} for n, name in enumerate(names)]
            return keys | {"url": f"opc.tcp://127.0.0.1:{PORT}", "security": "none", "tags": tags}
        registers = [
            {"name": name, "table": "holding", "offset": 2 * n, "type": "float32"}
            for n, name in enumerate(names)
        ]
        return keys | {"url": f"modbus-tcp://127.0.0.1:{PORT + number}", "tags": registers}


def wait_for(text: str, log: Path, process: subprocess.Popen[bytes]) -> None:
    while text not in log.read_text():
        if process.poll() is not None:
            raise RuntimeError(f"{process.args!r} has ended: {log.read_text()}")
        time.sleep(0.05)


def _rename_tags(model: Path, copy: Path) -> None:
    with zipfile.ZipFile(model) as old, zipfile.ZipFile(copy, "w") as new:
        for name in old.namelist():
            data, prefix = old.read(name), f'"{copy.stem}_'.encode()
            new.writestr(name, data.replace(b'"a0_', prefix) if name == "manifest.json" else data)
