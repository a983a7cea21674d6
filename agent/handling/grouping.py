"""The alert list as people read it: overlapping alerts together, and a flood as one line."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from agent.errors import listing
from agent.store.alerts import AlertRow
from agent.times import SECOND, parse_iso, plain_duration

FLOOD_ALERTS, FLOOD_WITHIN = 10, 600 * SECOND
PRIORITIES = ("high", "medium", "low")


@dataclass(frozen=True)
class Line:
    alerts: Sequence[AlertRow]  # oldest first
    is_flood: bool = False

    @property
    def priority(self) -> str:
        return min((str(alert["priority"]) for alert in self.alerts), key=PRIORITIES.index)

    @property
    def state(self) -> str:
        is_open = any(not alert["ended"] for alert in self.alerts)
        handlings = [handling(alert) for alert in self.alerts]
        if len({*handlings}) > 1 and "unacknowledged" not in handlings:
            return "open, handled" if is_open else "handled"
        word = "unacknowledged" if "unacknowledged" in handlings else handlings[0]
        return f"open, {word}" if is_open else word

    @property
    def needs_attention(self) -> bool:
        return self.state.endswith("unacknowledged")

    @property
    def lasted(self) -> str:
        ends = [alert["ended"] for alert in self.alerts]
        if not all(ends):
            return ""
        return plain_duration(max(parse_iso(max(ends)) - parse_iso(self.alerts[0]["started"]), 0))

    @property
    def areas(self) -> str:
        return listing(dict.fromkeys(filter(None, (alert["area"] for alert in self.alerts))), 2)

    @property
    def flood_summary(self) -> str:
        blamed = Counter(
            "sources" if alert["kind"] == "source" else tag
            for alert in self.alerts
            for tag in alert["tags"][:1]
        )
        counts = listing((f"{tag} ({count})" for tag, count in blamed.most_common()), 3)
        return f"A flood of {len(self.alerts)} alerts: {counts}"


def handling(alert: AlertRow) -> str:
    if alert["acknowledged"]:
        return str(alert["outcome"] or "acknowledged")
    return "shelved" if alert["shelf"] else "unacknowledged"


def lines(alerts: Sequence[AlertRow], with_floods: bool = True) -> list[Line]:
    """Oldest first. An alert that is open, and that nobody has handled, is never folded away."""
    flooded = _floods(alerts) if with_floods else {}
    together: dict[tuple[bool, int], list[AlertRow]] = {}
    for alert in alerts:
        flood = None if Line([alert]).state == "open, unacknowledged" else flooded.get(alert["id"])
        key = (True, flood) if flood else (False, alert["group"] or alert["id"])
        together.setdefault(key, []).append(alert)
    return [
        Line(members, is_flood or (with_floods and len(members) >= FLOOD_ALERTS))
        for (is_flood, _), members in together.items()
    ]


def _floods(alerts: Sequence[AlertRow]) -> dict[int, int]:
    """For each alert in a flood, the id of the flood's first."""
    starts = [parse_iso(alert["started"]) for alert in alerts]
    floods: dict[int, int] = {}
    for first in range(len(alerts) - FLOOD_ALERTS + 1):
        if 0 <= starts[first + FLOOD_ALERTS - 1] - starts[first] <= FLOOD_WITHIN:
            ids = [alert["id"] for alert in alerts[first : first + FLOOD_ALERTS]]
            floods |= dict.fromkeys(ids, floods.get(ids[0], ids[0]))
    return floods
