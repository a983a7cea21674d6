"""The first page: from the running agent where there is one, and else from its database."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sqlite_utils import Database

from agent.detection.verdicts import Kind
from agent.handling.grouping import Line, lines
from agent.handling.trends import Trend
from agent.status import AreaStatus, Status, critical_problems, warnings
from agent.status_socket import ask
from agent.store.alerts import AlertRow, Filter, find_alerts, known_areas
from agent.store.history import last_command, recent_scores
from agent.store.setups import last_setups
from agent.store.shelves import active_shelves

MOST_OPEN, MOST_OF_A_KIND = 200, 30
SCANS_IN_TREND = 300


class AreaCard(NamedTuple):
    name: str
    live: AreaStatus | None
    is_scored: bool
    score: float | None
    trend: Trend | None
    priority: str | None  # of its open alerts that are not shelved


def overview(db: Database, path: Path) -> dict[str, Any]:
    status: Status | None = None
    with suppress(OSError):
        status = ask(path)
    every_open = find_alerts(db, Filter(state="open"), MOST_OPEN)
    still_open = [alert for alert in every_open if not alert["shelf"]]
    # By kind, so that outages cannot push an attack off the page.
    by_kind = [
        find_alerts(db, Filter(kind=k, state="unacknowledged"), MOST_OF_A_KIND) for k in Kind
    ]
    waiting = [alert for each in by_kind for alert in each]
    alerts = sorted({a["id"]: a for a in still_open + waiting}.items())
    listed = lines([alert for _, alert in alerts])[::-1]
    live = {area["name"]: area for area in status["areas"]} if status else {}
    scores, setups = recent_scores(db), last_setups(db)

    def card(name: str) -> AreaCard:
        own, series = live.get(name), scores.get(name, [])[-SCANS_IN_TREND:]
        is_scored, trend = bool(own["model"]) if own else name in setups, None
        if series and is_scored:
            threshold = (
                json.loads(setups[name].settings)["sensor_threshold"] if name in setups else 1
            )
            trend = Trend("Sensor score", np.array(series, float), None, (threshold,), floor=0)
        in_alert = [alert for alert in still_open if alert["area"] == name]
        score = own["score"] if own else next(reversed(series), None)
        priority = Line(in_alert).priority if in_alert else None
        return AreaCard(name, own, is_scored, score, trend, priority)

    return {
        "banners": list(_banners(status, still_open)) if status else [],
        "status": status,
        "is_replay": last_command(db) == "replay",
        "lines": sorted(listed, key=lambda line: not line.state.startswith("open")),
        "has_more": MOST_OF_A_KIND in map(len, by_kind),
        "open_and_shelved": len(every_open) - len(still_open),
        "areas": list(map(card, live or known_areas(db))),
        "shelves": active_shelves(db),
    }


def _banners(status: Status, still_open: list[AlertRow]) -> Iterator[tuple[str, str]]:
    """A colour and a text. An attack alert has its priority's colour, and its own line below."""
    if attacks := [alert for alert in still_open if alert["kind"] != "source"]:
        line = Line(attacks)
        yield line.priority, f"An attack alert is open in {line.areas}."
    facts = status.copy()
    facts["open_alerts"] = [alert for alert in status["open_alerts"] if alert["kind"] == "source"]
    yield from (("high", problem) for problem in critical_problems(facts))
    yield from (("medium", problem) for problem in warnings(facts))
