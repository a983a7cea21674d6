import numpy as np

from agent.detection.model import Layout, SensorModel
from agent.detection.runtime import Network
from agent.detection.sensors.blame import blame
from agent.detection.sensors.evidence import FULL, Evidence, network_input
from agent.detection.sensors.inputs import Inputs, InputStream
from agent.detection.sensors.prediction import Predictor
from agent.detection.sensors.repeats import Repeats, Runs
from agent.detection.verdicts import Finding, Kind, Verdict
from agent.errors import listing
from agent.scans import Block, Floats


class SensorDetector:
    """A verdict for each scan. A score of 1 is the limit that training found.

    The score is the larger of ACUDL's energy, which sees a pattern across tags, and the strongest
    suspicion of a single tag: that it is off, frozen or replayed.
    """

    def __init__(self, layout: Layout, model: SensorModel, threshold: float) -> None:
        self._inputs = InputStream(layout)
        self._predictor = Predictor(model.baseline, self._inputs.levels)
        self._evidence = Evidence(model.tag_limits.averages)
        self._repeats = Repeats(len(layout.sensors))
        self._network = Network(model.graph)
        self._model = model
        self._threshold = threshold

    def judge(self, block: Block) -> list[Verdict]:
        inputs = self._inputs.feed(block)
        judged = iter(self._score(inputs) if len(inputs.sensors) else ())
        return [
            Verdict(row, time, Kind.SENSOR, *next(judged))
            if inputs.usable[row]
            else Verdict(row, time, Kind.SENSOR, None, reason=self._why(inputs.observed[row]))
            for row, time in enumerate(block.times.tolist())
        ]

    def _score(self, inputs: Inputs) -> list[tuple[float, tuple[Finding, ...]]]:
        limits, tag_limits = self._model.limits, self._model.tag_limits
        residuals = self._predictor.feed(inputs)
        evidence = self._evidence.feed(residuals.size)
        runs = self._repeats.feed(inputs.sensors)
        sizes = np.abs(evidence) * ~np.isnan(inputs.sensors)[:, None]
        repeats = np.stack((runs.still / tag_limits.still, runs.replayed / tag_limits.replayed), 1)
        suspicion = np.concatenate((sizes[:, :FULL], repeats), axis=1).max(axis=(1, 2))
        excess = self._network(network_input(residuals.size, evidence)) - limits.usual_energy
        # Energy grows with the square of a deviation; its root is comparable with evidence.
        energy = np.sqrt(np.maximum(excess, 0) / limits.energy_span)
        scores = np.maximum(energy, suspicion).tolist()

        def findings(row: int) -> tuple[Finding, ...]:
            return blame(
                self._inputs.tags,
                inputs.sensors[row],
                residuals.error[row],
                sizes[row].max(axis=0),
                repeats[row],
                Runs(*(counts[row] for counts in runs)),
            )

        return [(s, findings(row) if s > self._threshold else ()) for row, s in enumerate(scores)]

    def _why(self, observed: Floats) -> str:
        bad = [self._inputs.tags[column] for column in np.flatnonzero(np.isnan(observed))]
        return f"no good value for {listing(bad)}" if bad else "the scan before it is missing"
