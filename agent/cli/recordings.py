"""A recording argument: a CSV file or the agent's database."""

from collections.abc import Collection
from itertools import groupby
from pathlib import Path

from agent.errors import UserError
from agent.recordings.reader import read_csv
from agent.recordings.timestamps import DateOrder
from agent.scans import Block, join
from agent.store.blocks import StoredArea
from agent.store.database import is_database, reading


def read_recording(
    path: Path,
    area: str | None,
    logs: Collection[str],
    date_order: DateOrder | None,
    wanted: Collection[str] | None = None,
) -> list[Block]:
    """One block; or, from a database, one for each set of tags that the area has had."""
    if not is_database(path):
        return [read_csv(path, logs, wanted, date_order)]
    with reading(path) as db:
        blocks = StoredArea(db, area).blocks()
        runs = [join(list(run)) for _, run in groupby(blocks, lambda b: (b.tags, b.logs))]
    if not runs:
        raise UserError(f"{path} holds no scans yet")
    return runs
