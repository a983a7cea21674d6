"""Short stretches of the history, found without reading the rest of it."""

from bisect import bisect_left
from typing import Any, NamedTuple

from sqlite_utils import Database

from agent.scans import Block, join
from agent.store.blocks import StoredArea

_FARTHEST = 100_000  # blocks of other areas that may lie among an alert's own
_RECENT_VERDICTS = 3_000


class Stretch(NamedTuple):
    scans: Block
    verdicts: list[dict[str, Any]]
    opening: int  # the row in which the alert opened


def around(db: Database, alert: int, started: int, most_after: int) -> Stretch | None:
    """An alert's scans, unless retention has taken them."""
    area, first = db.execute("SELECT area, block FROM alerts WHERE id = ?", [alert]).fetchone()
    if first is None or not db.execute("SELECT 1 FROM blocks WHERE id = ?", [first]).fetchone():
        return None
    stored, after = StoredArea(db, area), -1
    blocks: list[Block] = []
    verdicts: list[dict[str, Any]] = []
    for block, ids in stored.from_block(first, first + _FARTHEST):
        if blocks and (block.tags, block.logs) != (blocks[0].tags, blocks[0].logs):
            if after >= 0:
                break
            blocks, verdicts = [], []
        blocks.append(block)
        query = "SELECT * FROM verdicts WHERE id >= ? AND id < ? ORDER BY id"
        verdicts += db.query(query, [ids.start, ids.stop])
        if after >= 0 or started in block.times // 1_000 * 1_000:
            after += int((block.times >= started).sum()) if after < 0 else len(block)
        if after >= most_after or (after < 0 and len(blocks) > 1_000):
            break
    if after < 0:
        return None
    scans = join(blocks)
    return Stretch(scans, verdicts, int((scans.times // 1_000 * 1_000 == started).argmax()))


def first_block_of_last(db: Database, duration: int) -> int:
    """Of recorded time, which only rises, whatever the clock did."""

    def runtime_from(block: int) -> int:
        query = "SELECT runtime FROM blocks WHERE id >= ? ORDER BY id LIMIT 1"
        return int(db.execute(query, [block]).fetchone()[0])

    (last,) = db.execute("SELECT coalesce(max(id), 0) FROM blocks").fetchone()
    return bisect_left(range(last), runtime_from(last) - duration, key=runtime_from) if last else 0


def recent_scores(db: Database) -> dict[str, list[float | None]]:
    """The sensors', by area, oldest first."""
    query = f"""
        SELECT area, score FROM verdicts
        WHERE id > (SELECT max(id) - {_RECENT_VERDICTS} FROM verdicts) AND detector = 'sensor'
    """
    scores: dict[str, list[float | None]] = {}
    for area, score in db.execute(query):
        scores.setdefault(area, []).append(score)
    return scores


def last_command(db: Database) -> str | None:
    return next((row[0] for row in db.execute("SELECT command FROM runs ORDER BY id DESC")), None)
