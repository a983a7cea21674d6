import json
import shlex
import shutil
import textwrap
from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli import options
from agent.errors import printable
from agent.times import iso, plain_time

if TYPE_CHECKING:
    from agent.handling.account import Account
    from agent.handling.trends import Surroundings

WIDEST = 110


def show(
    alert: Annotated[int, typer.Argument(metavar="ID", help="As `agent alerts` lists it.")],
    config: options.Config = None,
    db: options.Database = None,
    as_json: options.Json = False,
) -> None:
    """Explain an alert: what happened, to which tags, and what was expected.

    Example: agent show 12
    """
    from agent.handling.account import account
    from agent.store.database import reading

    with reading(options.database_path(config, db)) as database:
        found = account(database, alert)
    if as_json:
        steps = found.surroundings.steps if found.surroundings else []
        more = {
            "account": found.story,
            "findings": found.findings,
            "overlapping": [other["id"] for other in found.others],
            "events": [step._asdict() | {"time": iso(step.time)} for step in steps],
            "in_force": {key.lower(): value for key, value in found.in_force},
            "audit": found.actions,
        }
        print(json.dumps(found.alert | more, indent=2))
    else:
        _print(found, max(min(shutil.get_terminal_size((100, 0)).columns, WIDEST), 40))
        if not found.alert["acknowledged"]:
            ids = [str(each["id"]) for each in (found.alert, *found.others)]
            where = ["--db", str(db)] if db else ["--config", str(config)] if config else []
            command = shlex.join(["agent", "ack", *ids, *where])
            print(f"\nWhen you have decided: {command} --outcome incident (or benign)")


def _print(found: "Account", width: int) -> None:
    from agent.handling.wording import deed

    def say(text: str, start: str = "") -> None:
        indent = " " * len(start)
        print(textwrap.fill(printable(text), width, initial_indent=start, subsequent_indent=indent))

    alert = found.alert
    say(f"Alert {alert['id']}: {alert['kind']}, {alert['priority']} priority, {found.line.state}")
    print()
    say(found.story)
    print()
    for finding in found.findings:
        say(finding, "  - ")
    for other in found.others:
        say(f"alert {other['id']} ({other['kind']}): {'; '.join(other['findings'])}", "  + ")
    print()
    say(found.advice)
    if found.surroundings:
        _print_surroundings(found.surroundings, width)
    elif found.setup:
        print("\nIts scans are no longer in the database.")
    print()
    for name, value in found.in_force:
        print(f"{name + ':':<11}{printable(value)}")
    for action in found.actions:
        note = f": {action['note']}" if action["note"] else ""
        say(f"{plain_time(action['time'])}: {action['who']} {deed(action)}{note}")


def _print_surroundings(around: "Surroundings", width: int) -> None:
    from agent.cli.charts import chart, time_axis
    from agent.cli.tables import print_table

    for trend in around.trends:
        print("", *chart(trend, around, width), sep="\n")
    if around.trends:
        print(time_axis(around, width))
    if around.steps:
        print()
        rows = (
            (
                "!" * step.is_anomalous,
                iso(step.time)[11:23],
                step.event,
                step.likelihood,
                step.remark,
            )
            for step in around.steps
        )
        print_table(("", "Time", "Event", "Likelihood", "Remark"), rows)
