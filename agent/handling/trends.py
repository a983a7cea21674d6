"""The values around an alert."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from math import floor, log10
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sqlite_utils import Database

from agent.detection.labels import Label
from agent.detection.sensors.expectation import expected_values
from agent.detection.verdicts import Finding
from agent.errors import UserError
from agent.handling.timeline import Step, timeline
from agent.model_file import load_model
from agent.scans import Block, Floats, Integers
from agent.store.alerts import AlertRow
from agent.store.database import stamp
from agent.store.history import around
from agent.store.setups import Setup
from agent.times import parse_iso

SCANS_BEFORE, SCANS_AFTER_END, MOST_SCANS_AFTER = 90, 30, 240
TAGS_SHOWN = 3


class Trend(NamedTuple):
    title: str
    observed: Floats
    expected: Floats | None = None
    limits: tuple[float, ...] = ()  # as level lines
    legend: str = ""  # of `expected`, or else of `limits`
    states: Mapping[float, str] | None = None  # of a discrete tag
    floor: float | None = None

    def extent(self) -> tuple[float, float]:
        values = np.concatenate(
            (self.observed, () if self.expected is None else self.expected, self.limits)
        )
        values = np.append(values, np.array(self.floor, float))
        values = values[np.isfinite(values)].clip(-1e300, 1e300)
        low, high = (float(values.min()), float(values.max())) if len(values) else (0, 1)
        return (
            (low, high) if low < high else (low - max(abs(low) / 2, 1), high + max(abs(low) / 2, 1))
        )

    def figure(self, value: float) -> str:
        """With the digits that tell the chart's levels apart."""
        low, high = self.extent()
        return f"{round(value, 2 - floor(log10(high - low))) + 0:.9g}"


@dataclass(frozen=True)
class Surroundings:
    times: Integers
    alert_rows: range
    trends: list[Trend]
    steps: list[Step]


def surroundings(
    db: Database, alerts: list[AlertRow], findings: list[Finding], setup: Setup
) -> Surroundings | None:
    """Of the first of some alerts that overlap; the others' tags and evidence are shown too."""
    alert = alerts[0]
    stretch = around(db, alert["id"], parse_iso(alert["started"]), MOST_SCANS_AFTER)
    if not stretch:
        return None
    scans, verdicts, opening = stretch
    end = opening + MOST_SCANS_AFTER
    if alert["ended"]:
        end = opening + int(np.searchsorted(scans.times[opening:], parse_iso(alert["ended"])))
    first = max(opening - SCANS_BEFORE, 0)
    shown = slice(first, min(end + SCANS_AFTER_END, opening + MOST_SCANS_AFTER, len(scans)))
    settings, labels = setup.as_given()
    expected = _expected(setup, settings.muted, scans.rows(0, shown.stop))
    suspect = next(
        (each["tags"][0] for each in alerts if each["kind"] == "sensor" and each["tags"]), None
    )
    discrete = json.loads(setup.settings)["event_threshold"]
    trends = []
    for tag in _tags_to_show(alerts, scans):
        label, values = labels.get(tag, Label(None, {})), scans.columns([tag])[shown, 0]
        title = f"{tag} ({label.units})" if label.units else tag
        if tag in discrete:
            states = {v: label.show(v) for v in np.unique(values[~np.isnan(values)]).tolist()}
            trends.append(Trend(title, values, states=states))
        else:
            series = expected[tag][shown] if tag in expected else None
            found = next((f.details for f in findings if f.details.get("tag") == tag), {})
            trends.append(_analog(title, values, series, found))
            if tag == suspect and series is not None:
                # A small lie is lost in the swings of a process, but stands out here.
                trends.append(
                    Trend(f"{title}: observed less expected", values - series, None, (0,))
                )
    stamps = [stamp(time) for time in scans.times[shown].tolist()]
    scores = {v["time"]: v["score"] for v in verdicts if v["detector"] == "sensor"}
    if suspect:
        series = np.array([scores.get(time) for time in stamps], float)
        trends.append(
            Trend("Sensor score", series, None, (settings.sensor_limit(),), "threshold", floor=0)
        )
    rows = range(opening - first, min(end, shown.stop - 1) - first + 1)
    return Surroundings(
        scans.times[shown], rows, trends, timeline(verdicts, alert["started"], findings, labels)
    )


def _tags_to_show(alerts: list[AlertRow], scans: Block) -> list[str]:
    tags = [
        *alerts[0]["tags"][:2],
        *(a["tags"][0] for a in alerts if a["tags"]),
        *alerts[0]["tags"],
    ]
    charted = (tag for tag in dict.fromkeys(tags) if tag in scans.tags and tag not in scans.logs)
    return list(charted)[:TAGS_SHOWN]


def _analog(title: str, values: Floats, series: Floats | None, found: Mapping[str, Any]) -> Trend:
    """What the finding itself expected comes first, where that is a range or a bound."""
    if "event" in found:
        return Trend(title, values, None, tuple(found["expected"]), f"expected at {found['event']}")
    if found and (series is None or found.get("is_bound")):
        return Trend(title, values, None, (found["expected"],), "expected")
    return Trend(title, values, series, (), "" if series is None else "expected")


def _expected(setup: Setup, muted: frozenset[str], scans: Block) -> dict[str, Floats]:
    """Only the very model that judged can say, and its file may have been replaced."""
    with suppress(UserError):
        model = load_model(Path(setup.model))
        if model.sensors and model.digest == setup.model_sha256:
            return expected_values(model.layout, model.sensors, muted, scans)
    return {}
