import numpy as np

from agent.detection.model import Layout, SensorModel
from agent.detection.runtime import Network
from agent.detection.sensors.evidence import FULL, Evidence, network_input
from agent.detection.sensors.inputs import Inputs, InputStream
from agent.detection.sensors.prediction import Predictor
from agent.detection.sensors.repeats import Repeats, Runs
from agent.detection.verdicts import Finding, Kind, Verdict
from agent.errors import listing
from agent.scans import Block, Floats

TAGS_BLAMED = 5
BLAMED_FROM = 0.5  # of the strongest tag's suspicion
REPEATS_WEIGH = 4
OFF, FROZEN, REPLAYED = range(3)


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
        off = sizes[:, :FULL].max(axis=1)
        suspicion = np.stack(
            (off, runs.still / tag_limits.still, runs.replayed / tag_limits.replayed), axis=1
        )
        excess = self._network(network_input(residuals.size, evidence)) - limits.usual_energy
        # Energy grows with the square of a deviation; its root is comparable with evidence.
        energy = np.sqrt(np.maximum(excess, 0) / limits.energy_span)
        scores = np.maximum(energy, suspicion.max(axis=(1, 2))).tolist()
        # A false value puts its neighbours off too, but only the culprit repeats itself.
        suspicion = np.where(suspicion > 1, REPEATS_WEIGH * suspicion, suspicion)
        suspicion[:, OFF] = sizes.max(axis=1)

        def blame(row: int) -> tuple[Finding, ...]:
            strongest = suspicion[row].max(axis=0)
            return tuple(
                self._finding(row, column, suspicion, inputs.sensors, residuals.error, runs)
                for column in np.argsort(-strongest)[:TAGS_BLAMED].tolist()
                if strongest[column] >= BLAMED_FROM * strongest.max()
                and not np.isnan(inputs.sensors[row, column])
            )

        return [(s, blame(row) if s > self._threshold else ()) for row, s in enumerate(scores)]

    def _finding(
        self, row: int, column: int, suspicion: Floats, values: Floats, error: Floats, runs: Runs
    ) -> Finding:
        tag, value = self._inputs.tags[column], float(values[row, column])
        expected = value - float(error[row, column])
        sign = int(suspicion[row, :, column].argmax())
        text = f"{tag} read {_rounded(value, expected)}, expected {_rounded(expected, value)}"
        details = {"tag": tag, "observed": value, "expected": expected}
        if sign == FROZEN:
            details["frozen_for"] = scans = int(runs.still[row, column])
            text = f"{tag} is frozen at {value:.6g}, for {scans} scans"
        elif sign == REPLAYED:
            details["replayed_from"] = scans = int(runs.lag[row, column])
            text = f"{tag} repeats its own values of {scans} scans earlier"
        return Finding(tag, float(suspicion[row, sign, column]), (tag,), text, details)

    def _why(self, observed: Floats) -> str:
        bad = [self._inputs.tags[column] for column in np.flatnonzero(np.isnan(observed))]
        return f"no good value for {listing(bad)}" if bad else "the scan before it is missing"


def _rounded(value: float, other: float) -> str:
    """With as many decimals as show two digits of the difference from the other value."""
    decimals = 1 - int(np.floor(np.log10(abs(value - other) or 1)))
    return f"{round(value, max(decimals, 0)) + 0:.10g}"
