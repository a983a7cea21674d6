"""Writing an alert: its row, its group, its shelf and its messages."""

import json
from typing import Any, NamedTuple

from sqlite_utils import Database

from agent.store.database import insert
from agent.store.shelves import active_shelves, shelf_for
from agent.store.writing.records import Notice

_UPDATE = """
    UPDATE alerts SET ended = :ended, runtime = :runtime, tags = :tags, summary = :summary,
        evidence = :evidence, findings = :findings, shelf = :shelf, announced = :announced
    WHERE uid = :uid
"""
_OVERLAPPED = """
    SELECT id, coalesce("group", id) FROM alerts INDEXED BY open_alerts
    WHERE ended IS NULL AND area = :area AND kind NOT IN ('source', :kind) AND shelf IS NULL
"""


class Written(NamedTuple):
    number: int
    is_shelved: bool  # and so never announced


def write_notice(db: Database, notice: Notice, more: dict[str, Any]) -> Written:
    row = notice.fields() | more | {"origin": notice.alert.origin}
    query = "SELECT id, shelf, announced FROM alerts WHERE uid = ?"
    number, shelf, announced = db.execute(query, [notice.uid]).fetchone() or (0, None, False)
    # The end of an alert is told if its start was, whatever has been shelved since.
    row["shelf"] = shelf if number and row["ended"] else shelf_for(active_shelves(db), row)
    is_new = notice.state == "opened" or not number
    row["announced"] = announced or notice.is_announced or (is_new and row["shelf"] is None)
    row["findings"] = [finding._replace(details={})._asdict() for finding in notice.alert.findings]
    row |= {key: json.dumps(row[key]) for key in ("tags", "evidence", "findings")}
    if number:
        db.execute(_UPDATE, row)
    else:
        number = insert(db, "alerts", row | {"group": _join_group(db, row)})
    if row["announced"]:
        db.conn.executemany(
            "INSERT OR IGNORE INTO outbox (output, alert, message, body) VALUES (?, ?, ?, ?)",
            ((to, number, notice.id, json.dumps(notice.message(number))) for to in notice.outputs),
        )
    return Written(number, not row["announced"])


def _join_group(db: Database, row: dict[str, Any]) -> int | None:
    """With the other detector's open alert, if there is one. A group has its first alert's id."""
    if row["kind"] == "source" or row["shelf"]:
        return None
    other, group = db.execute(_OVERLAPPED, row).fetchone() or (None, None)
    db.execute('UPDATE alerts SET "group" = ? WHERE id = ?', [group, other])
    return int(group) if group else None
