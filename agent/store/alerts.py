"""Queries of the alert log. A page of it costs the same however long the log is."""

import json
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any, Literal

from sqlite_utils import Database

from agent.detection.verdicts import Kind
from agent.errors import UserError, listing
from agent.store.database import stamp
from agent.times import END_OF_TIME, MILLISECOND, parse_iso

AlertRow = dict[str, Any]
State = Literal["open", "closed", "unacknowledged", "acknowledged", "shelved"]

LARGEST_ID = 2**63 - 1
_ROWS_AT_ONCE = 100
_COLUMNS = """
    id, uid, area, kind, priority, "group", started, ended, acknowledged, acknowledged_by, outcome,
    note, shelf, tags, summary, evidence
"""
# Each but "closed" is the condition of an index, letter for letter.
_IN_STATE = {
    "open": "ended IS NULL",
    "closed": "ended IS NOT NULL",
    "unacknowledged": "acknowledged IS NULL AND shelf IS NULL",
    "acknowledged": "acknowledged IS NOT NULL",
    "shelved": "shelf IS NOT NULL",
}
# A source alert that spans several areas has no area of its own, and is found by its tags.
_MATCHES = """
    (:kind IS NULL OR kind = :kind)
    AND (:priority IS NULL OR priority = :priority)
    AND (:since IS NULL OR ended IS NULL OR ended >= :since)
    AND (:until IS NULL OR started <= :until)
    AND (:tag IS NULL OR :tag IN (SELECT value FROM json_each(alerts.tags)))
    AND (:area IS NULL OR area = :area OR area IS NULL AND EXISTS (
        SELECT 1 FROM json_each(alerts.tags) WHERE value IN (
            SELECT value FROM layouts, json_each(layouts.tags) WHERE layouts.area = :area)))
"""


@dataclass(frozen=True)
class Filter:
    """Alerts that were open at some time between `since` and `until`."""

    since: int | None = None
    until: int | None = None
    area: str | None = None
    kind: str | None = None
    tag: str | None = None
    state: State | None = None
    priority: str | None = None
    after: int = 0  # ids
    before: int = LARGEST_ID

    def values(self) -> dict[str, Any]:
        times = {"since": self.since, "until": self.until}
        stamps = {key: stamp(time) for key, time in times.items() if time is not None}
        return asdict(self) | stamps

    def condition(self) -> str:
        return f"{_MATCHES} AND {_IN_STATE[self.state]}" if self.state else _MATCHES

    def candidates(self) -> str:
        """A query of ids, from the one index that is likely to leave the fewest."""
        if self.tag and self.state != "open":
            tagged = (
                "SELECT alert FROM alert_tags WHERE alert > :after AND alert < :before AND tag ="
            )
            return f"{tagged} :tag UNION {tagged} '|'"
        if self.state == "unacknowledged":
            own = f"INDEXED BY unacknowledged_alerts WHERE {_IN_STATE[self.state]} AND kind ="
            parts = [f"{own} '{kind}'" for kind in Kind if self.kind in (None, kind)]
        elif self.state and self.state != "closed":
            parts = [f"INDEXED BY {self.state}_alerts WHERE {_IN_STATE[self.state]}"]
        elif self.since is not None:
            parts = [f"INDEXED BY alerts_by_end WHERE ended {x}" for x in (">= :since", "IS NULL")]
        elif self.until is not None:
            parts = ["INDEXED BY alerts_by_start WHERE started <= :until"]
        elif self.area:
            parts = ["WHERE area = :area", "WHERE area IS NULL"]
        else:
            parts = ["WHERE kind = :kind" if self.kind else "WHERE 1"]
        within = "id > :after AND id < :before"
        return " UNION ".join(f"SELECT id FROM alerts {part} AND {within}" for part in parts)


EVERYTHING = Filter()


def find_alerts(
    db: Database, wanted: Filter = EVERYTHING, most: int | None = None
) -> list[AlertRow]:
    """The newest that match, oldest first."""
    with closing(db.execute(f"{wanted.candidates()} ORDER BY 1 DESC", wanted.values())) as ids:
        return list(islice(_matching(db, (number for (number,) in ids), wanted), most))[::-1]


def get_alerts(db: Database, ids: Iterable[int], wanted: Filter = EVERYTHING) -> list[AlertRow]:
    """Those of them that exist, oldest first."""
    possible = sorted((number for number in ids if 0 < number <= LARGEST_ID), reverse=True)
    return list(_matching(db, iter(possible), wanted))[::-1]


def get_alert(db: Database, number: int) -> AlertRow:
    if not (found := get_alerts(db, [number])):
        raise UserError(f"there is no alert {number}. `agent alerts` lists them.")
    return found[0]


def group_of(db: Database, alert: AlertRow, most: int) -> list[AlertRow]:
    """The alert, and the first and the last of those that overlap it."""
    members = 'SELECT id FROM alerts WHERE "group" = ? ORDER BY id {} LIMIT ?'
    ends = (db.execute(members.format(way), [alert["group"], most // 2]) for way in ("", "DESC"))
    return get_alerts(db, {alert["id"], *(number for rows in ends for (number,) in rows)})


def check_names(db: Database, area: str | None, tag: str | None = None) -> None:
    if area and area not in (known := known_areas(db)):
        raise UserError(f"there is no area {area!r}. The database has: {listing(known, 20)}")
    if tag and tag not in (known := known_tags(db)):
        raise UserError(f"there is no tag {tag!r}. The database has: {listing(known, 20)}")


def known_areas(db: Database) -> list[str]:
    return [area for (area,) in db.execute("SELECT DISTINCT area FROM layouts ORDER BY area")]


def known_tags(db: Database, area: str | None = None) -> list[str]:
    query = "SELECT DISTINCT value FROM layouts, json_each(tags) WHERE coalesce(area = ?, 1)"
    return [tag for (tag,) in db.execute(query, [area])]


def attack_periods(db: Database, area: str, lead: int) -> list[tuple[int, int]]:
    """Each from `lead` before its alert, as a cause comes before it is found."""
    query = """
        SELECT started, ended FROM alerts
        WHERE area = ? AND kind != 'source' AND outcome IS NOT 'benign'
    """
    return [
        (parse_iso(started) - lead, parse_iso(ended) + MILLISECOND if ended else END_OF_TIME)
        for started, ended in db.execute(query, [area])
    ]


def _matching(db: Database, ids: Iterator[int], wanted: Filter) -> Iterator[AlertRow]:
    query = f"""
        SELECT {_COLUMNS} FROM alerts NOT INDEXED
        WHERE id IN (SELECT value FROM json_each(:ids)) AND {wanted.condition()} ORDER BY id DESC
    """
    while some := list(islice(ids, _ROWS_AT_ONCE)):
        for row in db.query(query, wanted.values() | {"ids": json.dumps(some)}):
            yield row | {"tags": json.loads(row["tags"]), "evidence": json.loads(row["evidence"])}
