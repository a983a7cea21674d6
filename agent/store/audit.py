"""Who did what."""

import time
from typing import Any

from sqlite_utils import Database

from agent.errors import UserError
from agent.store.database import insert, stamp

LONGEST_TEXT = 2_000


def wall_clock() -> int:
    """People act on this clock, also on a replay's database."""
    return time.time_ns() // 1_000


def write_down(db: Database, who: str, action: str, **about: object) -> None:
    texts = [text for text in (who, *about.values()) if isinstance(text, str)]
    if max(map(len, texts)) > LONGEST_TEXT:
        raise UserError(f"a name, note or reason may have at most {LONGEST_TEXT} characters")
    insert(db, "audit", {"time": stamp(wall_clock()), "who": who, "action": action} | about)


def trail(db: Database, most: int, alert: int | None = None) -> list[dict[str, Any]]:
    """The newest, oldest first."""
    where = "WHERE alert = :alert" if alert else ""
    query = f"""
        SELECT audit.*, area, kind, tag FROM audit LEFT JOIN shelves ON shelves.id = shelf
        {where} ORDER BY audit.id DESC LIMIT :most
    """
    return list(db.query(query, {"alert": alert, "most": most}))[::-1]
