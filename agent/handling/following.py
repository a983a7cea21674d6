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
    """Some earlier ones; then each as it opens, comes off its shelf, or closes."""
    newest: AlertRow | None = None
    shelves: dict[int, int | None] = {}  # of the alerts that are open
    most: int | None = earlier
    while True:
        news: list[AlertRow] = []
        with suppress(UserError), reading(path) as db:  # it may be locked, or being replaced
            db.begin()  # one snapshot, so that nothing falls between the queries
            if newest and [a["uid"] for a in get_alerts(db, [newest["id"]])] != [newest["uid"]]:
                newest, shelves, most = None, {}, earlier
            known = get_alerts(
                db, shelves, replace(wanted, state=None) if wanted.state == "open" else wanted
            )
            changed = [a for a in known if a["ended"] or (shelves[a["id"]] and not a["shelf"])]
            fresh = find_alerts(db, replace(wanted, after=newest["id"] if newest else 0), most)
            shelves = {a["id"]: a["shelf"] for a in find_alerts(db, Filter(state="open"))}
            newest, most, news = next(iter(find_alerts(db, most=1)), None), None, changed + fresh
        yield from news
        time.sleep(POLL_SECONDS)
