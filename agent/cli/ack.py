import re
from typing import Annotated, Literal

import typer

from agent.cli import options
from agent.errors import UserError, listing


def ack(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Like 12, or 12-40.")],
    outcome: Annotated[
        Literal["incident", "benign"] | None,
        typer.Option(help="The time of a benign alert is no longer left out of training."),
    ] = None,
    note: Annotated[str | None, typer.Option(help="What you found.")] = None,
    who: options.Who = None,
    config: options.Config = None,
    db: options.Database = None,
) -> None:
    """Acknowledge alerts. Do it again to change the outcome or the note.

    Example: agent ack 12 --outcome benign --note "FT101 was recalibrated"
    """
    from agent.handling.actions import MOST_AT_ONCE, acknowledge
    from agent.store.alerts import get_alerts, group_of
    from agent.store.database import reading

    numbers = sorted({number for text in ids for number in _numbers(text)[: MOST_AT_ONCE + 1]})
    with reading(options.database_path(config, db), "rw") as database:
        acknowledge(database, numbers, options.actor(who), outcome, note)
        left = {
            other["id"]
            for alert in get_alerts(database, numbers[:10])
            for other in group_of(database, alert, 10)
            if not other["acknowledged"] or outcome not in (None, other["outcome"])
        }
    print(f"Acknowledged {listing(map(str, numbers))}" + (f" as {outcome}." if outcome else "."))
    if left:
        print(f"Overlapping, and left as they were: {listing(map(str, sorted(left)))}.")


def _numbers(text: str) -> range:
    match = re.fullmatch(r"(\d{1,18})(?:-(\d{1,18}))?", text)
    numbers = range(int(match[1]), int(match[2] or match[1]) + 1) if match else None
    if not numbers:
        raise UserError(f"{text!r} is no alert's id. Write it like 12, or 12-40 for several.")
    return numbers
