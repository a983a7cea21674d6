"""The one scoring path: `run`, `replay` and `score` all feed a Monitor."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from math import inf
from operator import attrgetter

from agent.detection.alerts import Alert, Episodes
from agent.detection.events.detector import EventDetector
from agent.detection.labels import Label, relabel
from agent.detection.model import Model
from agent.detection.sensors.detector import SensorDetector
from agent.detection.sensors.scoring import Scorer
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

    def __init__(
        self,
        area: str,
        model: Model,
        settings: Settings,
        labels: Mapping[str, Label] = {},
        scorer: Scorer | None = None,
    ) -> None:
        """Monitors that are fed the same blocks, with the same tags muted, may share a scorer."""
        self._labels = labels
        self._parts: list[tuple[EventDetector | SensorDetector, Episodes]] = []
        if model.events:
            episodes = Episodes(Kind.EVENT, area, area, 1, settings.event_off_delay)
            self._parts.append((EventDetector(model.layout, model.events, settings), episodes))
        if model.sensors:
            delays = settings.sensor_on_delay, settings.sensor_off_delay
            scorer = scorer or Scorer(model.layout, model.sensors, settings.muted)
            episodes = Episodes(Kind.SENSOR, area, area, *delays)
            self._parts.append((SensorDetector(scorer, settings), episodes))

    @property
    def open_alerts(self) -> list[Alert]:
        return [episodes.open for _, episodes in self._parts if episodes.open]

    @property
    def due(self) -> float:
        """From when an alert may open without an event or a jump."""
        return min((detector.due for detector, _ in self._parts), default=inf)

    def take_over(self, alerts: Sequence[Alert], grace: int = 0) -> list[Alert]:
        """These are now the open alerts. Returns those for which there is no detector."""
        by_kind = {alert.kind: alert for alert in alerts}
        for _, episodes in self._parts:
            episodes.resume(by_kind.pop(episodes.kind, None), grace)
        return list(by_kind.values())

    def feed(self, block: Block) -> Outcome:
        judged = [detector.judge(block) for detector, _ in self._parts]
        findings = [_by_row(each.verdicts, self._labels) for each in judged]
        verdicts = sorted(chain(*(each.verdicts for each in judged)), key=attrgetter("row"))
        if not any(findings) and all(episodes.is_idle for _, episodes in self._parts):
            return Outcome(verdicts, [], [[]] * len(block))
        changes, open_alerts = [], []
        for row, time in enumerate(block.times.tolist()):
            for (_, episodes), each, found in zip(self._parts, judged, findings, strict=True):
                if change := episodes.step(time, found.get(row, ()), each.calm[row]):
                    changes.append(change)
            open_alerts.append(self.open_alerts)
        return Outcome(verdicts, changes, open_alerts)


def _by_row(verdicts: list[Verdict], labels: Mapping[str, Label]) -> dict[int, list[Finding]]:
    findings: dict[int, list[Finding]] = defaultdict(list)
    for verdict in verdicts:
        if verdict.findings:
            findings[verdict.row] += (relabel(finding, labels) for finding in verdict.findings)
    return findings
