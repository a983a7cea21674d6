"""All that there is to say of one alert, in plain words."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlite_utils import Database

from agent.errors import listing
from agent.handling.grouping import Line
from agent.handling.trends import Surroundings, surroundings
from agent.handling.wording import advice
from agent.store.alerts import AlertRow, get_alert, group_of
from agent.store.audit import trail
from agent.store.findings import findings_of
from agent.store.setups import Setup, setup_of
from agent.times import format_duration, plain_time

MOST_TOGETHER = 6
MOST_ACTIONS = 20

_MEANING = {
    "sensor": "a sensor's values stopped fitting the rest of the process",
    "event": "the controller did something out of its usual order or timing",
    "source": "the agent could not see all of a controller",
}


@dataclass(frozen=True)
class Account:
    alert: AlertRow
    others: list[AlertRow]  # that overlap it, each with its `findings`
    findings: list[str]  # the strongest first
    setup: Setup | None
    surroundings: Surroundings | None
    actions: list[dict[str, Any]]
    shelf: dict[str, Any] | None

    @property
    def line(self) -> Line:
        return Line([self.alert])

    @property
    def story(self) -> str:
        alert = self.alert
        where = f" in {alert['area']}" if alert["area"] else ""
        sentences = [f"At {plain_time(alert['started'])}{where}, {_MEANING[alert['kind']]}."]
        if alert["kind"] != "source" and alert["tags"]:
            sentences.append(
                f"The tags involved are {listing(alert['tags'])}."
                if alert["tags"][1:]
                else f"The tag involved is {alert['tags'][0]}."
            )
        lasted = self.line.lasted
        sentences.append(f"The alert lasted {lasted}." if lasted else "The alert is still open.")
        if self.others:
            sentences.append("Both detectors alerted at once, so its priority is high.")
        if self.shelf:
            sentences.append(f"{self.shelf['who']} shelved it: {self.shelf['reason']}")
        return " ".join(sentences)

    @property
    def advice(self) -> str:
        return advice([self.alert, *self.others])

    @property
    def in_force(self) -> list[tuple[str, str]]:
        if not self.setup:
            return []
        settings = json.loads(self.setup.settings)
        if self.alert["kind"] == "sensor":
            limit = f"a score above {settings['sensor_threshold']:g}"
            limit += f" for {settings['sensor_on_delay']} scans (1 is the trained limit)"
        else:
            tolerance = settings["event_tolerance"]
            own = map(settings["event_threshold"].get, self.alert["tags"])
            limit = f"an event's probability under {next(filter(None, own), 0):.2g}"
            limit += (
                f", or a wait, level or state beyond its learnt limit (tolerance {tolerance:g})"
            )
        return [
            ("Model", f"{Path(self.setup.model).name} (SHA-256 {self.setup.model_sha256[:12]})"),
            ("Threshold", limit),
            ("Scanned", f"every {format_duration(self.setup.interval)}"),
            *([("Muted", listing(settings["muted"]))] if settings["muted"] else []),
        ]


def account(db: Database, number: int) -> Account:
    alert, setup = get_alert(db, number), setup_of(db, number)
    others = [other for other in group_of(db, alert, MOST_TOGETHER) if other["id"] != number]
    shelves = db.query("SELECT * FROM shelves WHERE id = ?", [alert["shelf"]])
    found = {each["id"]: findings_of(db, each["id"]) for each in (alert, *others)}
    findings = [finding for each in found.values() for finding in each]
    return Account(
        alert,
        [other | {"findings": [f.text for f in found[other["id"]][:3]]} for other in others],
        [finding.text for finding in found[number]],
        setup,
        surroundings(db, [alert, *others], findings, setup) if setup else None,
        trail(db, MOST_ACTIONS, number),
        next(shelves, None),
    )
