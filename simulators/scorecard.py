"""Alerts against ground truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from agent.store.alerts import AlertRow
from agent.times import SECOND, iso, parse_iso
from simulators.simulation import Truth


@dataclass(frozen=True)
class Marked:
    attack: Truth
    alerts: list[AlertRow]  # the earliest first

    @property
    def delay(self) -> int | None:
        return _started(self.alerts[0]) - self.attack.start if self.alerts else None


@dataclass(frozen=True)
class Scorecard:
    attacks: list[Marked]
    false_alarms: list[AlertRow]
    scans: int
    normal_in_alarm: float  # the share of scans outside every attack with an alert open

    @property
    def detected(self) -> int:
        return sum(bool(marked.alerts) for marked in self.attacks)

    def as_json(self) -> dict[str, Any]:
        return {
            "attacks": len(self.attacks),
            "detected": self.detected,
            "false_alarms": len(self.false_alarms),
            "scans": self.scans,
            "normal_in_alarm": self.normal_in_alarm,
            "results": [
                {
                    "attack": marked.attack.name,
                    "start": iso(marked.attack.start),
                    "end": iso(marked.attack.end),
                    "detected": bool(marked.alerts),
                    "delay_seconds": None if marked.delay is None else marked.delay / SECOND,
                    "alerts": [alert["id"] for alert in marked.alerts],
                    "tags": marked.alerts[0]["tags"] if marked.alerts else [],
                    "summary": marked.alerts[0]["summary"] if marked.alerts else None,
                }
                for marked in self.attacks
            ],
        }


def mark(
    truth: Sequence[Truth], alerts: Sequence[AlertRow], times: Sequence[int], settle: int
) -> Scorecard:
    """An alert belongs to an attack if it opens during it, or within `settle` after it.

    Every other event or sensor alert is a false alarm, even if it lasts into an attack.
    """
    alerts = [alert for alert in alerts if alert["kind"] != "source"]
    attacks = [
        Marked(attack, [a for a in alerts if attack.start <= _started(a) <= attack.end + settle])
        for attack in truth
    ]
    explained = {alert["id"] for marked in attacks for alert in marked.alerts}

    scans = np.array(times)
    normal, in_alarm = np.ones(len(scans), bool), np.zeros(len(scans), bool)
    for attack in truth:
        normal &= (scans < attack.start) | (scans > attack.end)
    for alert in alerts:
        ended = parse_iso(alert["ended"]) if alert["ended"] else np.inf
        in_alarm |= (scans >= _started(alert)) & (scans < ended)
    return Scorecard(
        attacks,
        [alert for alert in alerts if alert["id"] not in explained],
        len(scans),
        float((in_alarm & normal).sum() / max(normal.sum(), 1)),
    )


def _started(alert: AlertRow) -> int:
    return parse_iso(alert["started"])
