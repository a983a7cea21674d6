from collections import deque
from collections.abc import Sequence
from math import inf
from pathlib import Path

from agent.config.schema import AreaConfig, Config
from agent.detection.alerts import Alert
from agent.detection.layout import TagKind
from agent.detection.monitor import Monitor
from agent.detection.verdicts import Detector, Kind
from agent.errors import UserError
from agent.model_file import load_model
from agent.scans import Block, join
from agent.service.clock import Moment
from agent.service.scanner import Inlet, Scanner
from agent.service.waiting import Waiting
from agent.status import AreaStatus
from agent.store.setups import make_setup
from agent.store.writing.records import Scanned
from agent.times import SECOND

WARM_UP_SCANS = 200  # four times the memory of the slowest average
GRACE_SCANS = 100  # for fresh detectors to find again what an open alert is about
SCANS_TIMED = 20


class Area:
    """Scans an area and, where it has a model, scores it."""

    def __init__(self, area: AreaConfig, config: Config) -> None:
        self.name = area.name
        model = load_model(area.model) if area.model else None
        states = set(model.layout.names(TagKind.DISCRETE) if model else ())
        inlets = (Inlet(area, source, states) for source in config.sources)
        self.scanner = scanner = Scanner([inlet for inlet in inlets if inlet.tags])
        self.monitor, self.setup = None, None
        labels = {tag.name: tag.label for tag in config.tags_of(area)}
        self._recent: deque[Block] = deque()
        self._recent_scans = 0
        self._scans = 0
        self._scanned_at: deque[int] = deque(maxlen=SCANS_TIMED)
        self.waiting = Waiting(scanner.interval, model.layout if model else None, scanner.tags)
        self._due = inf
        self._scores: dict[Detector, float | None] = {}
        self._threshold: float | None = None
        if model and area.model:
            if why := model.mismatch(scanner.tags, scanner.logs, scanner.interval):
                raise UserError(misfit(area.model, area.name, why))
            settings = area.settings(scanner.interval, scanner.tags)
            self._threshold = settings.sensor_limit() if model.sensors else None
            self.monitor = Monitor(area.name, model, settings, labels)
            self.setup = make_setup(
                area.name, area.model, model, scanner.interval, settings, labels
            )

    def scan(self, moment: Moment) -> int:
        """Returns how urgent `score` is: 0 if not at all."""
        if (block := self.scanner.scan(moment)) is None:
            return 0
        self._scans += 1
        self._scanned_at.append(moment.steady)
        return max(self.waiting.add(block, moment.steady), moment.time > self._due)

    def score(self) -> list[Scanned | Alert]:
        """The scans that wait."""
        if not self.waiting:
            return []
        block, steady = self.waiting.take(), self._scanned_at[-1]
        self._remember(block)
        if self.monitor is None:
            return [Scanned(self.name, block, steady)]
        outcome = self.monitor.feed(block)
        self._due = self.monitor.due
        for verdict in outcome.verdicts:
            self._scores[verdict.detector] = verdict.score
        return [Scanned(self.name, block, steady, outcome.verdicts, self.setup), *outcome.changes]

    def resume(self, alerts: Sequence[Alert]) -> list[Alert]:
        """Returns those that this area's detectors go on with."""
        if not self.monitor:
            return []
        own = [a for a in alerts if a.kind is not Kind.SOURCE and a.origin == self.name]
        self.monitor.take_over(own, GRACE_SCANS)
        return self.monitor.open_alerts

    def status(self) -> AreaStatus:
        times = list(self._scanned_at)
        return AreaStatus(
            name=self.name,
            scans=self._scans,
            rate=(len(times) - 1) * SECOND / (times[-1] - times[0] or 1) if times else 0,
            planned_rate=SECOND / self.scanner.interval,
            model=self.setup.model if self.setup else None,
            score=self._scores.get(Detector.SENSOR),
            threshold=self._threshold,
            event_probability=self._scores.get(Detector.EVENT),
        )

    def catch_up(self, old: "Area") -> None:
        """Feed the old area's last scans to this one's detectors, as far as they are new to it."""
        is_alike = (old.scanner.tags, old.scanner.logs) == (self.scanner.tags, self.scanner.logs)
        seen = set(map(id, self._recent))
        news = [block for block in list(old._recent) if is_alike and id(block) not in seen]
        for block in news:
            self._remember(block)
        if self.monitor and news:
            self.monitor.feed(join(news))

    def become(self, new: "Area", time: int) -> list[Alert]:
        """Keep all state that the change leaves valid. Returns the alerts that it ends."""
        new.scanner.take_over(self.scanner)
        new.catch_up(self)
        self.scanner, self.waiting = new.scanner, new.waiting
        self._recent, self._recent_scans = new._recent, new._recent_scans
        if new.setup == self.setup:
            return []
        still_open = self.monitor.open_alerts if self.monitor else []
        self.monitor, self.setup = new.monitor, new.setup
        self._scores, self._threshold = {}, new._threshold
        orphans = self.monitor.take_over(still_open) if self.monitor else still_open
        return [alert.ending(time) for alert in orphans]

    def end(self, time: int) -> list[Alert]:
        monitor, self.monitor = self.monitor, None
        return [alert.ending(time) for alert in monitor.open_alerts] if monitor else []

    def _remember(self, block: Block) -> None:
        self._recent.append(block)
        self._recent_scans += len(block)
        while self._recent_scans - len(self._recent[0]) >= WARM_UP_SCANS:
            self._recent_scans -= len(self._recent.popleft())


def misfit(model: Path | None, area: str, why: str) -> str:
    return (
        f"{model} does not fit area {area!r}: {why}. "
        "Change the config, or train a model on this area's own recording."
    )
