"""The int8 graphs against the float ones that they were made from, on BATADAL's 43 tags."""

from collections.abc import Iterator
from pathlib import Path

from agent.detection.model import Model
from agent.detection.monitor import Monitor
from agent.detection.settings import Settings
from agent.detection.verdicts import Detector
from agent.recordings.reader import read_csv
from agent.scans import Block
from benchmarks.table import Setup, Table
from models.training import train


def flags(model: Model, recording: Block, detector: Detector) -> list[bool]:
    verdicts = Monitor("", model, Settings()).feed(recording).verdicts
    return [verdict.anomalous for verdict in verdicts if verdict.detector is detector]


def tables(setup: Setup) -> Iterator[Table]:
    header = ("Graph", "Size", "Of float", "Verdicts that agree")
    yield Table("int8 against float", header, _rows(setup.data / "batadal"))


def _rows(folder: Path) -> Iterator[list[str]]:
    training = train([read_csv(folder / "BATADAL_dataset03.csv")])
    attacked = read_csv(folder / "BATADAL_dataset04.csv")
    models = (training.model, training.float_model)
    for detector in (Detector.EVENT, Detector.SENSOR):
        parts = (model.events if detector is Detector.EVENT else model.sensors for model in models)
        small, large = (len(part.graph) for part in parts if part)
        ours, theirs = (flags(model, attacked, detector) for model in models)
        same = sum(a == b for a, b in zip(ours, theirs, strict=True))
        yield [detector, f"{small / 1000:.0f} kB", f"{small / large:.0%}", f"{same} of {len(ours)}"]
