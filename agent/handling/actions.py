"""Acknowledging and shelving. Each is one short transaction, so it is safe while the agent runs."""

import json
from collections.abc import Sequence
from typing import Literal

from sqlite_utils import Database

from agent.config.patterns import matches
from agent.errors import UserError, listing
from agent.store.alerts import LARGEST_ID, check_names, get_alert, known_tags
from agent.store.audit import wall_clock, write_down
from agent.store.database import insert, stamp, transaction
from agent.store.shelves import ShelfRow, active_shelves, shelf_for
from agent.times import DAY

Outcome = Literal["incident", "benign"]

LONGEST_SHELF = 90 * DAY
MOST_AT_ONCE = 1_000

_ACKNOWLEDGE = """
    UPDATE alerts SET acknowledged = coalesce(acknowledged, :time),
        acknowledged_by = iif(acknowledged IS NULL OR :outcome != outcome, :who, acknowledged_by),
        outcome = coalesce(:outcome, outcome), note = coalesce(:note, note)
    WHERE id = :id
"""


def acknowledge(
    db: Database, ids: Sequence[int], who: str, outcome: Outcome | None, note: str | None
) -> None:
    """All or none. A second time keeps the first's time, and its name unless it overturns it."""
    if len(ids) > MOST_AT_ONCE:
        raise UserError(f"acknowledge at most {MOST_AT_ONCE} alerts at once")
    decision = {"outcome": outcome, "note": (note or "").strip() or None}
    with transaction(db):
        for number in ids:
            get_alert(db, number)
            write_down(db, who, "ack", alert=number, **decision)
            row = decision | {"id": number, "who": who, "time": stamp(wall_clock())}
            db.execute(_ACKNOWLEDGE, row)


def shelve(
    db: Database,
    who: str,
    reason: str,
    duration: int,
    area: str | None = None,
    kind: str | None = None,
    tag: str | None = None,
) -> ShelfRow:
    if not (area or kind or tag):
        raise UserError("say what to shelve: a tag, a kind, an area, or several of them")
    if not reason.strip():
        raise UserError("give a reason, for whoever finds this shelf later")
    if duration > LONGEST_SHELF:
        raise UserError("a shelf lasts at most 90d. For good, put the tag in the area's `muted`.")
    check_names(db, area)
    if tag and not any(matches(name, tag) for name in known_tags(db, area)):
        raise UserError(f"no tag matches {tag!r}. There are: {listing(known_tags(db, area), 20)}")
    now = wall_clock()
    shelf: ShelfRow = {"area": area, "kind": kind, "tag": tag, "who": who, "reason": reason.strip()}
    shelf |= {"created": stamp(now), "expires": stamp(now + duration)}
    with transaction(db):
        same = "area IS :area AND kind IS :kind AND tag IS :tag AND expires > :created"
        db.execute(f"UPDATE shelves SET expires = :created WHERE {same}", shelf)
        shelf["id"] = insert(db, "shelves", shelf)
        write_down(db, who, "shelve", shelf=shelf["id"], note=shelf["reason"])
        _reshelve_open_alerts(db)
    return shelf


def unshelve(db: Database, number: int, who: str) -> None:
    with transaction(db):
        lift = "UPDATE shelves SET expires = :now WHERE id = :id AND expires > :now"
        values = {"now": stamp(wall_clock()), "id": min(max(number, 0), LARGEST_ID)}
        if not db.execute(lift, values).rowcount:
            raise UserError(f"no shelf {number} is in force. `agent shelve` lists them.")
        write_down(db, who, "unshelve", shelf=number)
        _reshelve_open_alerts(db)


def _reshelve_open_alerts(db: Database) -> None:
    shelves = active_shelves(db)
    for alert in list(
        db.query("SELECT id, area, kind, origin, tags FROM alerts WHERE ended IS NULL")
    ):
        shelf = shelf_for(shelves, alert | {"tags": json.loads(alert["tags"])})
        db.execute("UPDATE alerts SET shelf = ? WHERE id = ?", [shelf, alert["id"]])
