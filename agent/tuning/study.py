"""One area's history, its forecast and a proposal."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from sqlite_utils import Database

from agent.config.schema import Config
from agent.detection.labels import Label
from agent.detection.settings import Settings
from agent.detection.verdicts import Kind
from agent.errors import UserError
from agent.model_file import load_model
from agent.scans import rejoin
from agent.store.alerts import AlertRow, Filter, find_alerts
from agent.store.blocks import StoredArea
from agent.store.history import first_block_of_last
from agent.store.setups import Setup
from agent.times import parse_iso
from agent.tuning.comparison import as_row, compare
from agent.tuning.forecast import DIALS, LADDER, Forecast, forecast
from agent.tuning.proposal import Proposal, dials, propose


@dataclass(frozen=True)
class Study:
    area: str
    settings: Settings
    kinds: list[Kind]  # of the model's detectors
    forecast: Forecast
    raised: list[AlertRow]
    proposal: Proposal | None  # None if the budget cannot be kept

    @property
    def proposed(self) -> dict[str, Any] | None:
        """As keys of the area. None removes a key."""
        if self.proposal is None:
            return None
        keys: dict[str, Any] = {DIALS[kind]: rung for kind, rung in self.proposal.items() if rung}
        is_overridden = self.proposal.get(Kind.EVENT) and self.settings.event_threshold
        return keys | ({"events.threshold": None} if is_overridden else {})

    @property
    def alerts(self) -> list[AlertRow]:
        """With the settings tried and proposed."""
        rungs = self.proposal or {}
        alerts = (alert for kind in DIALS for alert in self.forecast.of(kind, rungs.get(kind)))
        return sorted(map(as_row, alerts), key=lambda alert: alert["started"])

    def noisiest(self) -> list[tuple[str, int]]:
        return Counter(tag for alert in self.alerts for tag in alert["tags"][:1]).most_common(5)

    def ladder(self, kind: Kind) -> Iterator[dict[str, Any]]:
        now = dials(self.settings)[kind]
        has_own_threshold = kind is Kind.EVENT and self.settings.event_threshold
        rungs = [rung for rung in LADDER if rung != now or has_own_threshold]
        raised = [alert for alert in self.raised if alert["kind"] == kind]
        for rung in sorted([None, *rungs], key=lambda rung: rung or now):
            alerts = self.forecast.of(kind, rung)
            come, go = compare(list(map(as_row, alerts)), raised)
            yield {
                "value": rung or now,
                "current": rung is None,
                "alerts": len(alerts),
                "per_day": self.forecast.per_day(alerts),
                "in_alarm": self.forecast.share_in_alarm(alerts),
                "come": [alert["started"] for alert in come],
                "go": [alert["id"] for alert in go],
            }

    def as_json(self) -> dict[str, Any]:
        return {
            "area": self.area,
            "scans": self.forecast.scans,
            "days": self.forecast.days,
            **{DIALS[kind]: list(self.ladder(kind)) for kind in self.kinds},
            "alerts": self.alerts,
            "per_day": self.forecast.per_day(self.alerts),
            **compare(self.alerts, self.raised)._asdict(),
        }


class Subject(NamedTuple):
    """An area, with the model and settings to try."""

    area: str
    model: Path
    interval: int
    settings: Settings
    labels: Mapping[str, Label]


def subject_in(config: Config, name: str) -> Subject:
    area = config.area(name)
    assert area.model
    labels = {tag.name: tag.label for tag in config.tags_of(area)}
    interval = config.interval_of(area)
    return Subject(name, area.model, interval, area.settings(interval, labels), labels)


def study(
    db: Database,
    subject: Subject,
    since: int | None = None,
    until: int | None = None,
    budget: float | None = None,
    first_block: int = 0,
) -> Study:
    area, path, interval, settings, labels = subject
    model = load_model(path)
    raised = [a for a in find_alerts(db, Filter(since, until, area)) if a["kind"] != Kind.SOURCE]
    blocks = rejoin(StoredArea(db, area).blocks(since, until, first_block))
    result = forecast(model, settings, labels, interval, blocks)
    if not result.scans:
        what = f"that {path} fits" if result.skipped else "in that time"
        raise UserError(f"the database has no scans of area {area!r} {what}")
    kinds = [kind for kind, part in zip(DIALS, (model.sensors, model.events), strict=True) if part]
    proposal = {} if budget is None else propose(result, settings, budget)
    return Study(area, settings, kinds, result, raised, proposal)


def preview(db: Database, setup: Setup, duration: int) -> Study:
    """Of the last stretch of recording, with the settings that were last in force."""
    first = first_block_of_last(db, duration)
    query = "SELECT min(earliest), max(latest) FROM blocks WHERE id >= ?"
    earliest, latest = (parse_iso(t) if t else 0 for t in db.execute(query, [first]).fetchone())
    subject = Subject(setup.area, Path(setup.model), setup.interval, *setup.as_given())
    return study(db, subject, max(earliest, latest - duration), first_block=first)
