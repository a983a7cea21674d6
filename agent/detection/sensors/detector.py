import numpy as np

from agent.detection.model import Layout, SensorModel
from agent.detection.runtime import Network
from agent.detection.sensors.features import FeatureStream, InputStream
from agent.detection.verdicts import Finding, Kind, Verdict
from agent.errors import listing
from agent.scans import Block, Floats

TAGS_BLAMED = 5
BLAMED_FROM = 0.6  # of the strongest tag's evidence


class SensorDetector:
    """A verdict for each scan. A score of 1 is the limit that training found.

    The score is the larger of ACUDL's energy and the strongest single tag's evidence, each
    against its own limit: the first sees a pattern across tags, the second one small offset.
    """

    def __init__(self, layout: Layout, model: SensorModel, threshold: float) -> None:
        self._inputs = InputStream(layout)
        self._features = FeatureStream(model.baseline)
        self._network = Network(model.graph)
        self._limits = model.limits
        self._threshold = threshold

    def judge(self, block: Block) -> list[Verdict]:
        inputs = self._inputs.feed(block)
        times = block.times.tolist()
        verdicts = {
            row: Verdict(row, times[row], Kind.SENSOR, None, reason=self._why(inputs.observed[row]))
            for row in np.flatnonzero(~inputs.usable).tolist()
        }
        if inputs.usable.any():
            features = self._features.feed(inputs.regressors)
            evidence = np.abs(features.evidence) / self._limits.evidence
            excess = self._network(features.network_input()) - self._limits.usual_energy
            # Energy grows with the square of a deviation; its root is comparable with evidence.
            energy = np.sqrt(np.maximum(excess, 0) / self._limits.energy_span)
            scores = np.maximum(energy, evidence.max(axis=1)).tolist()
            for index, row in enumerate(np.flatnonzero(inputs.usable).tolist()):
                findings: tuple[Finding, ...] = ()
                if scores[index] > self._threshold:
                    findings = self._blame(
                        evidence[index], inputs.observed[row], features.error[index]
                    )
                verdicts[row] = Verdict(row, times[row], Kind.SENSOR, scores[index], findings)
        return [verdicts[row] for row in range(len(block))]

    def _why(self, observed: Floats) -> str:
        bad = [self._inputs.tags[column] for column in np.flatnonzero(np.isnan(observed))]
        return f"no good value for {listing(bad)}" if bad else "the scan before it is missing"

    def _blame(self, evidence: Floats, observed: Floats, error: Floats) -> tuple[Finding, ...]:
        findings = []
        for column in np.argsort(-evidence)[:TAGS_BLAMED]:
            if evidence[column] >= BLAMED_FROM * evidence.max():
                tag, value = self._inputs.tags[column], float(observed[column])
                expected = value - float(error[column])
                text = (
                    f"{tag} read {_rounded(value, expected)}, expected {_rounded(expected, value)}"
                )
                details = {"tag": tag, "observed": value, "expected": expected}
                findings.append(Finding(tag, float(evidence[column]), (tag,), text, details))
        return tuple(findings)


def _rounded(value: float, other: float) -> str:
    """With as many decimals as show two digits of the difference from the other value."""
    decimals = 1 - int(np.floor(np.log10(abs(value - other) or 1)))
    return f"{round(value, max(decimals, 0)) + 0:.10g}"
