"""The alerts that were open when the agent last stopped."""

import json
from contextlib import suppress
from typing import Any

from sqlite_utils import Database

from agent.detection.alerts import Alert
from agent.detection.verdicts import Finding, Kind
from agent.store.writing.records import Notice
from agent.times import parse_iso


def left_open(db: Database) -> list[Notice]:
    notices = []
    for row in db.query("SELECT * FROM alerts WHERE ended IS NULL ORDER BY id"):
        with suppress(ValueError, TypeError, KeyError):  # a damaged row must not prevent the start
            notices.append(Notice(row["uid"], "changed", _alert(row)))
    return notices


def _alert(row: dict[str, Any]) -> Alert:
    findings = tuple(
        Finding(**finding | {"tags": tuple(finding["tags"]), "details": details})
        for finding, details in zip(
            *map(json.loads, (row["findings"], row["evidence"])), strict=True
        )
    )
    started = parse_iso(row["started"])
    return Alert(Kind(row["kind"]), row["origin"], row["area"], started, None, findings)
