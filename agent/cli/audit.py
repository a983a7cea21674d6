import json
from typing import Annotated

import typer

from agent.cli import options
from agent.times import to_the_second


def audit(
    config: options.Config = None,
    db: options.Database = None,
    limit: Annotated[int, typer.Option(min=1, max=10**9, help="Only so many, the newest.")] = 100,
    as_json: options.Json = False,
) -> None:
    """List who has acknowledged and shelved what, oldest first.

    Example: agent audit --limit 20
    """
    from agent.cli.tables import print_table
    from agent.handling.wording import deed
    from agent.store.audit import trail
    from agent.store.database import reading

    with reading(options.database_path(config, db)) as database:
        actions = trail(database, limit)
    if as_json:
        print(json.dumps(actions, indent=2))
    elif actions:
        rows = ((to_the_second(a["time"]), a["who"], deed(a), a["note"] or "") for a in actions)
        print_table(("Time", "Who", "What", "Note"), rows, wrapped=3)
    else:
        print("Nobody has acknowledged or shelved anything.")
