"""Alerts as they open and close."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from agent.errors import UserError
from agent.store.alerts import AlertRow, Filter, find_alerts, get_alerts
from agent.store.database import reading

POLL_SECONDS = 0.5


def follow(path: Path, wanted: Filter, earlier: int) -> Iterator[AlertRow]:
    """Some earlier ones, then each new one, and each again when it has closed."""
    newest: AlertRow | None = None
    still_open: set[int] = set()
    most: int | None = earlier
    while True:
        news: list[AlertRow] = []
        with suppress(UserError), reading(path) as db:  # it may be locked, or being replaced
            db.begin()  # one snapshot, so that nothing falls between the queries
            if newest and [a["uid"] for a in get_alerts(db, [newest["id"]])] != [newest["uid"]]:
                newest, still_open, most = None, set(), earlier
            closed = [alert for alert in get_alerts(db, still_open) if alert["ended"]]
            fresh = find_alerts(db, replace(wanted, after=newest["id"] if newest else 0), most)
            if most:
                still_open |= {a["id"] for a in find_alerts(db, replace(wanted, state="open"))}
            newest, most, news = next(iter(find_alerts(db, most=1)), None), None, closed + fresh
        for alert in news:
            (still_open.discard if alert["ended"] else still_open.add)(alert["id"])
            yield alert
        time.sleep(POLL_SECONDS)
