"""The int8 graphs against the float ones that they were made from, on BATADAL's 43 tags.

python -m benchmarks.int8 DATA
"""

import sys
from pathlib import Path

from agent.detection.model import Model
from agent.detection.monitor import Monitor
from agent.detection.settings import Settings
from agent.detection.verdicts import Kind
from agent.recordings.reader import read_csv
from agent.scans import Block
from models.training import train


def flags(model: Model, recording: Block, detector: Kind) -> list[bool]:
    verdicts = Monitor("", model, Settings()).feed(recording).verdicts
    return [verdict.anomalous for verdict in verdicts if verdict.detector is detector]


def main(folder: Path) -> None:
    training = train([read_csv(folder / "BATADAL_dataset03.csv")])
    attacked = read_csv(folder / "BATADAL_dataset04.csv")
    models = (training.model, training.float_model)
    for detector in (Kind.EVENT, Kind.SENSOR):
        parts = (model.events if detector is Kind.EVENT else model.sensors for model in models)
        small, large = (len(part.graph) for part in parts if part)
        ours, theirs = (flags(model, attacked, detector) for model in models)
        same = sum(a == b for a, b in zip(ours, theirs, strict=True))
        print(
            f"{detector}: {small} bytes, {small / large:.0%} of float; "
            f"{same} of {len(ours)} verdicts agree ({same / len(ours):.2%})"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1], "batadal"))
