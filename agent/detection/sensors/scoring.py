"""A score for each scan. It does not depend on the threshold, so several may share it."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from agent.detection.layout import Layout
from agent.detection.runtime import Network
from agent.detection.sensors.blame import OFF, Scene
from agent.detection.sensors.envelope import Envelope, Excursions
from agent.detection.sensors.evidence import QUICK, SLOW, Evidence, network_input
from agent.detection.sensors.inputs import Inputs, InputStream
from agent.detection.sensors.model import SensorModel
from agent.detection.sensors.prediction import Predictor
from agent.detection.sensors.repeats import Repeats, Runs
from agent.scans import Block, Floats


class _Workings(NamedTuple):
    """A row for each usable scan."""

    values: Floats
    signs: Floats  # such rows for each sign
    sizes: Floats
    error: Floats
    runs: Runs
    excursions: Excursions


class Scorer:
    """A score of 1 is the limit that training found.

    The score is the larger of ACUDL's energy, which sees a pattern across tags, and the strongest
    suspicion of a single tag: that it is off, frozen, replayed or out of range, or has jumped.
    """

    def __init__(self, layout: Layout, model: SensorModel, muted: Collection[str]) -> None:
        self._inputs = InputStream(layout, muted)
        self.tags = self._inputs.tags
        self._predictor = Predictor(model.baseline, self._inputs.levels, layout.interval)
        self._evidence = Evidence(model.tag_limits.averages)
        self._repeats = Repeats(len(layout.sensors), np.isfinite(model.tag_limits.replayed))
        self._envelope = Envelope(model.tag_limits)
        self._network = Network(model.graph)
        self._limits, self._tag_limits = model.limits, model.tag_limits
        self._block: Block | None = None
        self._scores: dict[int, tuple[int, float]] = {}

    def feed(self, block: Block) -> dict[int, tuple[int, float]]:
        """By row, each usable scan's number among those, and its score. One block counts once."""
        if block is not self._block:
            inputs = self._inputs.feed(block)
            excursions = self._envelope.feed(inputs)
            scores = self._score(inputs, excursions) if len(inputs.sensors) else []
            rows = inputs.usable.nonzero()[0].tolist()
            self._block, self._scores = block, dict(zip(rows, enumerate(scores), strict=True))
        return self._scores

    def scene(self, number: int) -> Scene:
        """Of a usable scan in the last block."""
        values, signs, sizes, error, runs, excursions = self._workings
        for_blame = signs[:, number].copy()
        for_blame[OFF] = self._evidence.for_blame(sizes[number])
        return Scene(
            values=values[number],
            signs=for_blame,
            error=error[number],
            still=runs.still[number],
            lag=runs.lag[number],
            origin=excursions.origin[number],
            seen=self._tag_limits.seen,
        )

    def _score(self, inputs: Inputs, excursions: Excursions) -> list[float]:
        limits, tag_limits = self._limits, self._tag_limits
        residuals = self._predictor.feed(inputs)
        evidence = self._evidence.feed(residuals.size, residuals.echoes)
        runs = self._repeats.feed(inputs.sensors)
        sizes = np.abs(evidence) * ~np.isnan(inputs.sensors)[:, None]
        signs = np.array(
            (
                runs.still / tag_limits.still,
                runs.replayed / tag_limits.replayed,
                excursions.jumped,
                excursions.outside,
                np.maximum(sizes[:, QUICK], sizes[:, SLOW]),
            )
        )
        excess = self._network(network_input(residuals.size, evidence)) - limits.usual_energy
        # Energy grows with the square of a deviation; its root is comparable with evidence.
        energy = np.sqrt(np.maximum(excess, 0) / limits.energy_span)
        self._workings = _Workings(inputs.sensors, signs, sizes, residuals.error, runs, excursions)
        scores: list[float] = np.maximum(energy, signs.max(axis=(0, 2))).tolist()
        return scores
