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
        if self.priority == "low":
            what, causes = (
                "source",
                (d.get("source") for a in self.alerts for d in a["evidence"][:1]),
            )
        else:
            what, causes = "attack", (tag for alert in self.alerts for tag in alert["tags"][:1])
        counts = listing((f"{cause} ({n})" for cause, n in Counter(causes).most_common()), 3)
        return f"A flood of {len(self.alerts)} {what} alerts: {counts}"


def handling(alert: AlertRow) -> str:
    if alert["acknowledged"]:
        return str(alert["outcome"] or "acknowledged")
    return "shelved" if alert["shelf"] else "unacknowledged"


def lines(alerts: Sequence[AlertRow], with_floods: bool = True) -> list[Line]:
    """Oldest first. A flood of outages hides no attack, and no flood hides an alert of high
    priority, or one that is open and that nobody has handled."""
    flooded: dict[int, int] = {}
    for priority in ("medium", "low") if with_floods else ():
        flooded |= _floods([alert for alert in alerts if alert["priority"] == priority])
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
