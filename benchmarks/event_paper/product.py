"""The product, trained and asked through the `agent` command."""

from pathlib import Path

import numpy as np

from agent.detection.events.forecast import Forecaster
from agent.model_file import load_model
from agent.scans import Floats
from benchmarks.command import agent, score
from benchmarks.event_paper.predictors import contexts
from benchmarks.paper import EVENTS


class Product:
    def __init__(self, training: str, seed: int, work: Path) -> None:
        self._model = work / f"paper-{seed}.model"
        agent(
            "train", self._recording(training), "--events", "event", "--out", self._model,
            "--seed", seed,
        )  # fmt: skip

    def probabilities(self, events: str) -> Floats:
        rows = score(self._model, self._recording(events))
        return np.array([float(row["event_probability"] or "nan") for row in rows])

    def distributions(self, events: str) -> Floats:
        """`agent score` gives only the probability of what came, so this asks the model."""
        model = load_model(self._model).events
        assert model and "".join(event.value for event in model.limits.vocabulary) == EVENTS
        forecaster = Forecaster(model)
        pasts = [(tuple(past), forecaster.walker.walk(past)) for past in contexts(events).tolist()]
        numbers = forecaster.numbers.values()
        return np.array([[forecaster.probability(*past, n) for n in numbers] for past in pasts])

    def _recording(self, events: str) -> Path:
        path = self._model.with_suffix(".csv")
        path.write_text("time,event\n" + "".join(f"{t},{e}\n" for t, e in enumerate(events)))
        return path
