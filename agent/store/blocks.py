"""Scans in the database: a row for each block, with its arrays compressed."""

import json
import zlib
from collections.abc import Iterator

import numpy as np
from sqlite_utils import Database

from agent.errors import UserError, listing
from agent.scans import Block, Entry
from agent.store.database import stamp

_ROWS_AT_ONCE = 64


def layout_id(db: Database, area: str, block: Block) -> int:
    layout = {"area": area, "tags": json.dumps(block.tags), "logs": json.dumps(sorted(block.logs))}
    return int(db.table("layouts").lookup(layout))


def block_row(block: Block) -> dict[str, object]:
    """Bytes of the same place in a number lie together, where they compress to almost nothing."""
    numbers = np.vstack((block.times.astype("<i8").view("<f8"), block.values.T.astype("<f8")))
    planes = np.ascontiguousarray(numbers).view(np.uint8).reshape(-1, 8).T
    return {
        "earliest": stamp(int(block.times.min())),
        "latest": stamp(int(block.times.max())),
        "scans": len(block),
        "entries": json.dumps(block.entries),
        "arrays": zlib.compress(block.quality.T.tobytes() + planes.tobytes(), 1),
    }


class StoredArea:
    """The recording of one area. Its tags may have changed over time, with the config."""

    def __init__(self, db: Database, name: str | None) -> None:
        layouts = list(db.table("layouts").rows_where(order_by="id"))
        areas = list(dict.fromkeys(layout["area"] for layout in layouts))
        if not areas:
            raise UserError("the database holds no scans yet")
        if name not in areas and (name or len(areas) > 1):
            raise UserError(f"choose an area with --area. The database has: {listing(areas, 20)}")
        self._db = db
        self.name = name or areas[0]
        self._layouts = {
            layout["id"]: (tuple(json.loads(layout["tags"])), frozenset(json.loads(layout["logs"])))
            for layout in layouts
            if layout["area"] == self.name
        }
        self.tags = list(dict.fromkeys(tag for tags, _ in self._layouts.values() for tag in tags))

    def blocks(
        self, since: int | None = None, until: int | None = None, first: int = 0
    ) -> Iterator[Block]:
        """In the order of recording, from the block `first` on. Both ends are included."""
        (last,) = self._db.execute("SELECT coalesce(max(id), 0) FROM blocks").fetchone()
        for block, _ in self.from_block(first, last, since, until):
            yield from _within(block, since, until)

    def from_block(
        self, first: int, last: int, since: int | None = None, until: int | None = None
    ) -> Iterator[tuple[Block, range]]:
        """Each with the ids of its verdicts."""
        query = f"""
            SELECT id, first_verdict, verdicts, layout, earliest, scans, entries, arrays FROM blocks
            WHERE id >= :first AND id <= :last AND layout IN ({",".join(map(str, self._layouts))})
              AND (:since IS NULL OR latest >= :since) AND (:until IS NULL OR earliest <= :until)
            ORDER BY id LIMIT {_ROWS_AT_ONCE}
        """
        bounds = {
            "first": first,
            "last": last,
            "since": None if since is None else stamp(since),
            "until": None if until is None else stamp(until),
        }
        # Short reads, so that a slow consumer does not keep the writer's log from being recycled.
        while rows := self._db.execute(query, bounds).fetchall():
            bounds["first"] = rows[-1][0] + 1
            for _, verdict, verdicts, *row in rows:
                yield self._decode(*row), range(verdict, verdict + verdicts)

    def _decode(self, layout: int, earliest: str, scans: int, entries: str, arrays: bytes) -> Block:
        tags, logs = self._layouts[layout]
        try:
            quality, planes = np.split(
                np.frombuffer(zlib.decompress(arrays), np.uint8), [scans * len(tags)]
            )
            numbers = planes.reshape(8, -1).T.copy().view("<f8").reshape(-1, scans)
            return Block(
                tags,
                logs,
                numbers[0].view("<i8"),
                numbers[1:].T,
                quality.reshape(-1, scans).T,
                tuple(Entry(*entry) for entry in json.loads(entries)),
            )
        except (zlib.error, ValueError, TypeError) as error:
            raise UserError(
                f"the scans of {earliest} are damaged. Leave them out with --since or --until."
            ) from error


def _within(block: Block, since: int | None, until: int | None) -> Iterator[Block]:
    if since is None and until is None:
        yield block
        return
    inside = (block.times >= (-np.inf if since is None else since)) & (
        block.times <= (np.inf if until is None else until)
    )
    yield from block.where(inside)
