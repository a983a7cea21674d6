"""A forecast against the alerts that were really raised."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from agent.detection.alerts import Alert
from agent.store.alerts import AlertRow
from agent.store.database import stamp
from agent.times import END_OF_TIME, parse_iso


class Comparison(NamedTuple):
    come: list[AlertRow]
    go: list[AlertRow]


def as_row(alert: Alert) -> AlertRow:
    return {
        "kind": alert.kind.value,
        "started": stamp(alert.started),
        "ended": None if alert.ended is None else stamp(alert.ended),
        "tags": alert.tags,
        "summary": alert.summary,
    }


def compare(forecast: Sequence[AlertRow], raised: Sequence[AlertRow]) -> Comparison:
    """Alerts of one kind that overlap in time are the same alert."""
    return Comparison(_unmatched(forecast, raised), _unmatched(raised, forecast))


def _unmatched(alerts: Sequence[AlertRow], others: Sequence[AlertRow]) -> list[AlertRow]:
    spans = {
        kind: sorted(_span(other) for other in others if other["kind"] == kind)
        for kind in {alert["kind"] for alert in alerts}
    }
    latest_ends = {kind: [0, *accumulate((end for _, end in s), max)] for kind, s in spans.items()}

    def is_matched(alert: AlertRow) -> bool:
        start, end = _span(alert)
        begun = bisect_right(spans[alert["kind"]], (end, END_OF_TIME))
        return bool(begun) and latest_ends[alert["kind"]][begun] >= start

    return [alert for alert in alerts if not is_matched(alert)]


def _span(alert: AlertRow) -> tuple[int, int]:
    return parse_iso(alert["started"]), parse_iso(alert["ended"]) if alert["ended"] else END_OF_TIME
