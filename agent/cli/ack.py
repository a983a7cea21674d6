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
    kind: options.Kind = None,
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

    spans = [_numbers(text)[: MOST_AT_ONCE + 1] for text in ids]
    with reading(options.database_path(config, db), "rw") as database:
        # A range is for a flood, and must not undo what someone has decided of one of its alerts.
        named = {span[0] for span in spans if len(span) == 1}
        numbers = sorted({number for span in spans for number in span})
        found = get_alerts(database, numbers)
        others = {alert["id"] for alert in found if kind not in (None, alert["kind"])}
        decided = {alert["id"] for alert in found if alert["outcome"]} - named - others
        if len({a["kind"] == "source" for a in found if a["id"] not in named | others}) > 1:
            raise UserError("that range holds outages and attack alerts. Choose with --kind.")
        numbers = [number for number in numbers if number not in decided | others]
        acknowledge(database, numbers, options.actor(who), outcome, note)
        left = {
            other["id"]
            for alert in get_alerts(database, numbers[:10])
            for other in group_of(database, alert, 10)
            if not other["acknowledged"] or outcome not in (None, other["outcome"])
        }
    done = listing(map(str, numbers)) or "none"
    print(f"Acknowledged {done}" + (f" as {outcome}." if outcome else "."))
    if decided:
        print(f"Decided before; changed only if named alone: {listing(map(str, sorted(decided)))}.")
    if left:
        print(f"Overlapping, and left as they were: {listing(map(str, sorted(left)))}.")


def _numbers(text: str) -> range:
    match = re.fullmatch(r"(\d{1,18})(?:-(\d{1,18}))?", text)
    numbers = range(int(match[1]), int(match[2] or match[1]) + 1) if match else None
    if not numbers:
        raise UserError(f"{text!r} is no alert's id. Write it like 12, or 12-40 for several.")
    return numbers
