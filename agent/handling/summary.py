"""How often the agent alerts, and on what."""

from dataclasses import replace
from typing import Any

from sqlite_utils import Database

from agent.store.alerts import Filter, find_alerts
from agent.times import DAY, parse_iso

USUAL_DAYS = 14
NOISIEST = 10


def summarise(db: Database, wanted: Filter) -> dict[str, list[dict[str, Any]]]:
    """With no start given, of the last days that have alerts."""
    if wanted.since is None and (newest := find_alerts(db, wanted, 1)):
        last_day = parse_iso(newest[0]["started"][:10])
        wanted = replace(wanted, since=last_day - (USUAL_DAYS - 1) * DAY)
    chosen = f"FROM alerts NOT INDEXED WHERE id IN ({wanted.candidates()}) AND {wanted.condition()}"
    days = f"""
        SELECT substr(started, 1, 10) AS day, count(*) AS alerts, sum(kind = 'event') AS event,
            sum(kind = 'sensor') AS sensor, sum(kind = 'source') AS source
        {chosen} GROUP BY day ORDER BY day
    """
    tags = f"""
        SELECT json_extract(tags, '$[0]') AS tag, count(*) AS alerts,
            sum(outcome IS 'benign') AS benign, sum(outcome IS 'incident') AS incidents
        {chosen} AND kind != 'source' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {NOISIEST}
    """
    queries = {"days": days, "noisiest_tags": tags}
    return {name: list(db.query(query, wanted.values())) for name, query in queries.items()}
