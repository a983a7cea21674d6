"""The public plant data sets, as recordings to train on and labelled ones to score."""

import csv
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agent.recordings.reader import read_csv
from agent.scans import Flags, Floats
from agent.times import parse_iso

SKAB_TRAINING_ROWS = 400
TEP_INTERVAL, TEP_FAULT_AFTER = 180, 160


class Test(NamedTuple):
    path: Path
    labels: Flags
    counted_from: int = 0


class Task(NamedTuple):
    """What one model is trained on and tested with."""

    training: list[Path]
    tests: list[Test]


class PlantData(NamedTuple):
    batadal: Task
    attacks: list[tuple[Flags, list[str]]]
    tep: Task
    skab: list[Task]

    @property
    def tasks(self) -> list[Task]:
        return [self.batadal, self.tep, *self.skab]


def load(data: Path, work: Path) -> PlantData:
    return PlantData(*batadal(data), tennessee_eastman(data, work), skab(data, work))


def batadal(data: Path) -> tuple[Task, list[tuple[Flags, list[str]]]]:
    """Also each attack's hours and components."""
    folder = data / "batadal"
    times = read_csv(folder / "BATADAL_dataset04.csv").times
    attacks = [
        ((times >= parse_iso(a["start"])) & (times <= parse_iso(a["end"])), a["components"].split())
        for a in csv.DictReader((folder / "dataset04_attacks.csv").read_text().splitlines())
    ]
    labels = np.logical_or.reduce([hours for hours, _ in attacks])
    test = Test(folder / "BATADAL_dataset04.csv", labels)
    return Task([folder / "BATADAL_dataset03.csv"], [test]), attacks


def skab(data: Path, work: Path) -> list[Task]:
    tasks = []
    for path in sorted(data.glob("skab/*/[0-9]*.csv")):
        start = work / f"skab-{path.parent.name}-{path.name}"
        start.write_text("\n".join(path.read_text().splitlines()[: 1 + SKAB_TRAINING_ROWS]))
        labels = read_csv(path).columns(["anomaly"])[:, 0] > 0
        tasks.append(Task([start], [Test(path, labels, SKAB_TRAINING_ROWS)]))
    return tasks


def tennessee_eastman(data: Path, work: Path) -> Task:
    def as_csv(name: str, values: Floats) -> Path:
        header = ",".join(["time", *(f"x{column + 1}" for column in range(values.shape[1]))])
        table = np.column_stack((TEP_INTERVAL * np.arange(len(values)), values))
        np.savetxt(work / f"{name}.csv", table, "%.10g", ",", header=header, comments="")
        return work / f"{name}.csv"

    normal, *faulty = (as_csv(p.stem, np.loadtxt(p)) for p in sorted(data.glob("tep/d*_te.dat")))
    tests = [Test(path, np.arange(len(read_csv(path))) >= TEP_FAULT_AFTER) for path in faulty]
    return Task([as_csv("d00", np.loadtxt(data / "tep/d00.dat").T), normal], tests)
