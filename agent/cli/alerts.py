import json
from typing import Annotated, Literal

import typer

from agent.cli import options
from agent.cli.loading import load_lightly
from agent.errors import UserError

USUAL_LIMIT = 100


def alerts(
    config: options.Config = None,
    db: options.Database = None,
    since: options.Since = None,
    until: options.Until = None,
    area: Annotated[str | None, typer.Option(help="Only this area.")] = None,
    kind: options.Kind = None,
    tag: Annotated[str | None, typer.Option(help="Only those that name this tag.")] = None,
    state: Annotated[
        Literal["open", "closed", "unacknowledged", "acknowledged", "shelved"] | None,
        typer.Option(help="Only in this state."),
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(min=1, max=10**9, help=f"Only so many, the newest; {USUAL_LIMIT} in a table."),
    ] = None,
    each: Annotated[bool, typer.Option("--each", help="List a flood's alerts one by one.")] = False,
    summary: Annotated[
        bool, typer.Option("--summary", help="Count alerts by day, and by tag.")
    ] = False,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Print alerts as they open and close.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with the evidence.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """List the alerts, oldest first.

    Example: agent alerts --config agent.toml --since 24h --state unacknowledged
    """
    load_lightly("sqlite_utils")
    from agent.cli import alert_lists
    from agent.handling.summary import summarise
    from agent.store.alerts import Filter, check_names, find_alerts
    from agent.store.database import reading
    from agent.store.lock import is_locked

    options.check_range(since, until)
    if as_json and as_csv:
        raise UserError("give --json or --csv, not both")
    if summary + follow + as_csv > 1:
        raise UserError("give only one of --summary, --follow and --csv")
    path, wanted = options.database_path(config, db), Filter(since, until, area, kind, tag, state)
    with reading(path) as database:
        check_names(database, area, tag)
        if summary:
            counts = summarise(database, wanted)
            print(json.dumps(counts, indent=2)) if as_json else alert_lists.print_summary(counts)
        elif as_json and not follow:
            print(json.dumps(find_alerts(database, wanted, limit), indent=2))
        elif as_csv:
            alert_lists.print_csv(find_alerts(database, wanted, limit))
        elif not follow:
            most = limit or USUAL_LIMIT
            found = find_alerts(database, wanted, most + 1)
            alert_lists.print_lines(found, most, not each)
            if not all(alert["ended"] for alert in found) and not is_locked(path):
                print("No agent is running, so what is open here may be over.")
    if follow:
        alert_lists.print_news(path, wanted, limit or 10, as_json)
