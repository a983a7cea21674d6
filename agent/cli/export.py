import sys

from agent.cli import options


def export(
    config: options.Config = None,
    db: options.Database = None,
    area: options.Area = None,
    since: options.Since = None,
    until: options.Until = None,
) -> None:
    """Print recorded scans as CSV. This is safe while the agent runs.

    Example: agent export --config agent.toml --since 7d > week.csv
    """
    from agent.recordings.writer import write_csv
    from agent.store.blocks import StoredArea
    from agent.store.database import reading

    options.check_range(since, until)
    with reading(options.database_path(config, db)) as database:
        stored = StoredArea(database, area)
        write_csv(stored.tags, stored.blocks(since, until), sys.stdout)
