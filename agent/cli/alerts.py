import csv
import json
import sys
from typing import Annotated, Any, Literal

import typer

from agent.cli import options
from agent.errors import UserError, listing


def alerts(
    config: options.Config = None,
    db: options.Database = None,
    since: options.Since = None,
    until: options.Until = None,
    area: Annotated[str | None, typer.Option(help="Only this area.")] = None,
    kind: Annotated[
        Literal["event", "sensor", "source"] | None, typer.Option(help="Only this kind.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with the evidence.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """List the alerts, oldest first.

    Example: agent alerts --config agent.toml --since 24h --kind sensor
    """
    from agent.store.alerts import find_alerts, known_areas
    from agent.store.database import reading

    options.check_range(since, until)
    if as_json and as_csv:
        raise UserError("give --json or --csv, not both")
    with reading(options.database_path(config, db)) as database:
        if area and area not in (known := known_areas(database)):
            raise UserError(f"there is no area {area!r}. The database has: {listing(known, 20)}")
        found = find_alerts(database, since, until, area, kind)
    if as_json:
        print(json.dumps(found, indent=2))
    elif as_csv:
        _print_csv(found)
    elif found:
        _print_table(found)
    else:
        print("No alerts.")


def _print_csv(found: list[dict[str, Any]]) -> None:
    from agent.recordings.cells import SEVERAL, as_text

    columns = ("id", "area", "kind", "started", "ended", "acknowledged", "tags", "summary")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    for alert in found:
        cells = alert | {"tags": SEVERAL.join(alert["tags"])}
        writer.writerow(as_text(str(cells[column] or "")) for column in columns)


def _print_table(found: list[dict[str, Any]]) -> None:
    from agent.cli.tables import print_table
    from agent.times import format_duration, parse_iso

    def lasted(alert: dict[str, Any]) -> str:
        if not alert["ended"]:
            return "open"
        return format_duration(max(parse_iso(alert["ended"]) - parse_iso(alert["started"]), 0))

    print_table(
        ("ID", "Started", "Lasted", "Area", "Kind", "What happened"),
        (
            (
                str(a["id"]),
                a["started"][:19] + "Z",
                lasted(a),
                a["area"] or "",
                a["kind"],
                a["summary"],
            )
            for a in found
        ),
    )
