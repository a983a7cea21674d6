import json
from typing import Annotated

import typer

from agent.cli import options
from agent.errors import printable
from agent.times import parse_duration, plain_time, to_the_second

USUAL_DURATION = "8h"


def shelve(
    tag: Annotated[
        str | None, typer.Option(help="Alerts that blame this tag most. A name or a glob.")
    ] = None,
    kind: options.Kind = None,
    area: Annotated[str | None, typer.Option(help="Only in this area.")] = None,
    duration: Annotated[
        int | None,
        typer.Option(
            "--for", parser=options.duration, metavar="TIME", help=f"By default {USUAL_DURATION}."
        ),
    ] = None,
    reason: Annotated[str, typer.Option(help="Why; this is required.")] = "",
    who: options.Who = None,
    config: options.Config = None,
    db: options.Database = None,
    as_json: options.Json = False,
) -> None:
    """For a time, record some alerts without announcing them. Alone, list the shelves in force.

    Example: agent shelve --tag FT101 --for 8h --reason "being recalibrated"
    """
    from agent.cli.tables import print_table
    from agent.handling import actions
    from agent.handling.wording import scope
    from agent.store.database import reading
    from agent.store.shelves import active_shelves

    path = options.database_path(config, db)
    if tag or kind or area or duration or reason:
        with reading(path, "rw") as database:
            lasting = duration or parse_duration(USUAL_DURATION)
            made = actions.shelve(database, options.actor(who), reason, lasting, area, kind, tag)
        text = (
            f"Shelved {scope(made)} until {plain_time(made['expires'])}. "
            f"To end that sooner: agent unshelve {made['id']}"
        )
        print(json.dumps(made, indent=2) if as_json else printable(text))
        return
    with reading(path) as database:
        shelves = active_shelves(database)
    if as_json:
        print(json.dumps(shelves, indent=2))
    elif shelves:
        rows = (
            (str(s["id"]), to_the_second(s["expires"]), scope(s), s["who"], s["reason"])
            for s in shelves
        )
        print_table(("Shelf", "Until", "Holds", "By", "Reason"), rows, wrapped=3)
    else:
        print("Nothing is shelved.")


def unshelve(
    shelf: Annotated[int, typer.Argument(help="As `agent shelve` lists it.")],
    who: options.Who = None,
    config: options.Config = None,
    db: options.Database = None,
) -> None:
    """End a shelf now. Its alerts that are still open are announced.

    Example: agent unshelve 3
    """
    from agent.handling import actions
    from agent.store.database import reading

    with reading(options.database_path(config, db), "rw") as database:
        actions.unshelve(database, shelf, options.actor(who))
    print(f"Ended shelf {shelf}.")
