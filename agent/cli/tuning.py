"""What `tune` prints."""

import json
from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any

from agent.cli.tables import print_table
from agent.detection.verdicts import Kind
from agent.store.alerts import AlertRow
from agent.times import DAY, round_duration, to_the_second
from agent.tuning.comparison import compare
from agent.tuning.forecast import DIALS
from agent.tuning.study import Study

BAR_WIDTH = 24
MOST_LISTED = 15


def print_study(study: Study, changes: Mapping[str, Any]) -> None:
    forecast = study.forecast
    print(
        f"Area {study.area}: {round_duration(forecast.days * DAY)} of history, "
        f"with alerts raised: {len(study.raised)}."
    )
    if forecast.skipped:
        print(f"{forecast.skipped} more scans do not fit the model, and are left out.")
    for kind in study.kinds:
        _print_ladder(study, kind)
    keys = [f"{k} = {json.dumps(v)}" if v is not None else f"no {k}" for k, v in changes.items()]
    alerts = study.alerts
    print(
        f"\nWith {', '.join(keys) or 'the settings as they are'}: "
        f"{len(alerts)} in all, or {_rate(forecast.per_day(alerts))} a day."
    )
    if noisiest := study.noisiest():
        print(f"Most often blamed: {', '.join(f'{tag} ({count})' for tag, count in noisiest)}.")
    come, go = compare(alerts, study.raised)
    _print_alerts("Of those raised, these would go. Make sure that none was a real incident:", go)
    _print_alerts("These would come:", come)


def _print_ladder(study: Study, kind: Kind) -> None:
    rungs = list(study.ladder(kind))
    most = max(rung["alerts"] for rung in rungs) or 1
    rows = (
        (
            f"{rung['value']:g}" + " (now)" * rung["current"],
            _rate(rung["per_day"]),
            "#" * ceil(BAR_WIDTH * rung["alerts"] / most),
            f"{rung['in_alarm']:.1%}",
            str(len(rung["come"])),
            str(len(rung["go"])),
        )
        for rung in rungs
    )
    print()
    print_table((DIALS[kind], "Alerts a day", "", "In alarm", "Come", "Go"), rows, wrapped=0)


def _print_alerts(title: str, alerts: Sequence[AlertRow]) -> None:
    if alerts:
        print(f"\n{title}")
        shown = alerts[:MOST_LISTED]
        rows = ((str(a.get("id", "")), to_the_second(a["started"]), a["summary"]) for a in shown)
        print_table(("ID", "Started", "What happened"), rows)
    if len(alerts) > MOST_LISTED:
        print(f"And {len(alerts) - MOST_LISTED} more, which --json lists.")


def _rate(per_day: float) -> str:
    return f"{per_day:,.0f}" if per_day >= 100 else f"{per_day:.3g}"
