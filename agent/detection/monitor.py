"""The one scoring path: `run`, `replay` and `score` all feed a Monitor."""

from collections import defaultdict
from dataclasses import dataclass

from agent.detection.alerts import Alert, Episodes
from agent.detection.events.detector import EventDetector
from agent.detection.model import Model
from agent.detection.sensors.detector import SensorDetector
from agent.detection.settings import Settings
from agent.detection.verdicts import Finding, Kind, Verdict
from agent.scans import Block


@dataclass(frozen=True)
class Outcome:
    verdicts: list[Verdict]  # in row order
    changes: list[Alert]  # each alert again whenever it opened, changed or closed
    open_alerts: list[list[Alert]]  # after each scan


class Monitor:
    """Scores the scans of one area, in order. How they are cut into blocks does not matter."""

    def __init__(self, area: str, model: Model, settings: Settings) -> None:
        self._detectors: list[EventDetector | SensorDetector] = []
        self._episodes: dict[Kind, Episodes] = {}
        if model.events:
            threshold = settings.event_limit(model.events.limits.threshold)
            self._detectors.append(EventDetector(model.layout, model.events, threshold))
            self._episodes[Kind.EVENT] = Episodes(
                Kind.EVENT, area, area, 1, settings.event_off_delay
            )
        if model.sensors:
            self._detectors.append(
                SensorDetector(model.layout, model.sensors, settings.sensor_limit())
            )
            self._episodes[Kind.SENSOR] = Episodes(
                Kind.SENSOR, area, area, settings.sensor_on_delay, settings.sensor_off_delay
            )

    def feed(self, block: Block) -> Outcome:
        verdicts = [verdict for detector in self._detectors for verdict in detector.judge(block)]
        verdicts.sort(key=lambda verdict: verdict.row)
        findings: dict[tuple[Kind, int], list[Finding]] = defaultdict(list)
        unscored = set()
        for verdict in verdicts:
            if verdict.findings:
                findings[verdict.detector, verdict.row] += verdict.findings
            elif verdict.score is None and verdict.detector is Kind.SENSOR:
                unscored.add((verdict.detector, verdict.row))

        changes, open_alerts = [], []
        for row, time in enumerate(block.times.tolist()):
            for kind, episodes in self._episodes.items():
                # A scan that could not be scored is no sign that the trouble is over.
                if (kind, row) not in unscored and (
                    change := episodes.step(time, findings.get((kind, row), ()))
                ):
                    changes.append(change)
            open_alerts.append([e.open for e in self._episodes.values() if e.open])
        return Outcome(verdicts, changes, open_alerts)
