import sys
from typing import Annotated

import typer

from agent.cli import options


def export(
    config: options.Config = None,
    db: options.Database = None,
    area: options.Area = None,
    since: options.Since = None,
    until: options.Until = None,
    without_alerts: Annotated[
        bool, typer.Option("--without-alerts", help="Leave periods with alerts out, for training.")
    ] = False,
) -> None:
    """Print recorded scans as CSV. This is safe while the agent runs.

    Example: agent export --config agent.toml --since 7d > week.csv
    """
    from agent.cli.recordings import alert_periods
    from agent.recordings.periods import Selection
    from agent.recordings.writer import write_csv
    from agent.scans import rejoin
    from agent.store.blocks import StoredArea
    from agent.store.database import reading

    options.check_range(since, until)
    with reading(options.database_path(config, db)) as database:
        stored = StoredArea(database, area)
        blocks = rejoin(stored.blocks(since, until))
        if without_alerts:
            blocks = Selection(without=alert_periods(database, stored, since)).of(blocks)
        write_csv(stored.tags, blocks, sys.stdout)
