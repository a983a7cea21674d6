"""The events before and after an alert opened."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from agent.detection.labels import Label, name_states, percent
from agent.detection.verdicts import Finding
from agent.times import parse_iso

EVENTS_BEFORE, EVENTS_AFTER = 8, 6


class Step(NamedTuple):
    time: int
    event: str
    probability: float | None
    is_anomalous: bool
    remark: str

    @property
    def likelihood(self) -> str:
        return "" if self.probability is None else percent(self.probability)


def timeline(
    verdicts: Sequence[dict[str, Any]],
    started: str,
    findings: Sequence[Finding],
    labels: Mapping[str, Label],
) -> list[Step]:
    events = [verdict for verdict in verdicts if verdict["event"]]
    rule_broken_at = {verdict["time"] for verdict in verdicts if verdict["detector"] == "rule"}
    opening = sum(verdict["time"] < started for verdict in events)
    untold, steps = [finding for finding in findings if "event" in finding.details], []
    for place in range(max(opening - EVENTS_BEFORE, 0), min(opening + EVENTS_AFTER, len(events))):
        verdict = events[place]
        # A finding is about the first such event in its alert.
        told = [
            finding
            for finding in untold
            if place >= opening
            and finding.details["event"] == verdict["event"]
            and (
                verdict["anomalous"]
                if "probability" in finding.details
                else verdict["time"] in rule_broken_at
            )
        ]
        untold = [finding for finding in untold if finding not in told]
        is_odd, name = bool(told or verdict["anomalous"]), name_states(verdict["event"], labels)
        remark = "; ".join(finding.text.removeprefix(f"{name} ") for finding in told)
        remark = remark or ("unexpected" if is_odd else verdict["reason"] or "")
        steps.append(Step(parse_iso(verdict["time"]), name, verdict["score"], is_odd, remark))
    return steps
