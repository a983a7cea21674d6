from math import inf

from agent.detection.sensors.blame import blame
from agent.detection.sensors.scoring import Scorer
from agent.detection.settings import Settings
from agent.detection.verdicts import Calm, Detector, Judged, Verdict
from agent.scans import Block

NEAR = 0.75  # of the threshold


class SensorDetector:
    """A verdict for each scan."""

    def __init__(self, scorer: Scorer, settings: Settings) -> None:
        self._scorer = scorer
        self._tags = set(scorer.tags) - settings.muted
        self._threshold = settings.sensor_limit()
        self.due = inf  # or minus that, while the score is near its threshold
        self._calm_below = (1 - settings.sensor_hysteresis) * self._threshold

    def judge(self, block: Block) -> Judged:
        scores, judged = self._scorer.feed(block), Judged([], [])
        for row, time in enumerate(block.times.tolist()):
            if row in scores:
                number, score = scores[row]
                is_over = score > self._threshold
                scene = self._scorer.scene(number) if is_over else None
                findings = blame(self._scorer.tags, scene, self._threshold) if scene else ()
                verdict = Verdict(row, time, Detector.SENSOR, score, findings)
                calm = Calm.SETTLED if score <= self._calm_below else Calm.UNSETTLED
            else:
                why = block.why_missing(row, self._tags) or "the scan before it is missing"
                verdict, calm = Verdict(row, time, Detector.SENSOR, None, reason=why), Calm.UNKNOWN
            judged.verdicts.append(verdict)
            judged.calm.append(calm)
        last = judged.verdicts[-1].score if judged.verdicts else None
        self.due = -inf if (last or 0) > NEAR * self._threshold else inf
        return judged
