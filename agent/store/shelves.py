"""Shelves: for a time, the alerts that one matches are recorded but not announced."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlite_utils import Database

from agent.config.patterns import matches
from agent.store.audit import wall_clock
from agent.store.database import stamp

ShelfRow = dict[str, Any]

# A source alert's stored origin is the source's name: after this for bad tags, alone for an outage.
TAGS_OF = "tags of "


def active_shelves(db: Database) -> list[ShelfRow]:
    """A clock that is stepped back to before a shelf was made must not prolong it."""
    query = "SELECT * FROM shelves WHERE expires > :now AND created <= :now ORDER BY expires"
    return list(db.query(query, {"now": stamp(wall_clock())}))


def shelf_for(shelves: Sequence[ShelfRow], alert: Mapping[str, Any]) -> int | None:
    """A tag's shelf holds the alerts that blame it most. An outage blames no tag."""
    for shelf in shelves:
        is_in = all(shelf[key] in (None, alert[key]) for key in ("area", "kind"))
        is_outage = alert["kind"] == "source" and not alert["origin"].startswith(TAGS_OF)
        blamed = [] if is_outage else alert["tags"][:1]
        if is_in and (not shelf["tag"] or any(matches(tag, shelf["tag"]) for tag in blamed)):
            return int(shelf["id"])
    return None
