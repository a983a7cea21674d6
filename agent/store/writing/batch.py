"""What one commit writes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlite_utils import Database

from agent.detection.verdicts import Kind
from agent.scans import Block, join
from agent.store.blocks import block_row, layout_id
from agent.store.database import insert, stamp, transaction
from agent.store.setups import Setup, use_setup
from agent.store.writing.evidence import Evidence
from agent.store.writing.notices import Written, write_notice
from agent.store.writing.records import Change, Delivery, Note, Notice, Scanned

_LAST_RUNTIME = """
    SELECT max(coalesce((SELECT runtime FROM blocks ORDER BY id DESC LIMIT 1), 0),
               coalesce((SELECT runtime FROM alerts ORDER BY id DESC LIMIT 1), 0))
"""


@dataclass
class _Known:
    """Of rows that were written, so it must be rolled back with them."""

    layouts: dict[tuple[str, tuple[str, ...], frozenset[str]], int] = field(default_factory=dict)
    setups: dict[str, tuple[Setup, int]] = field(default_factory=dict)  # in force, by area
    evidence: Evidence = field(default_factory=Evidence)

    def copy(self) -> "_Known":
        return _Known(dict(self.layouts), dict(self.setups), self.evidence.copy())


class BatchWriter:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._known = _Known()
        # How long the agent has run in all. Ages are counted in this, which no clock step moves.
        self.runtime: int = db.execute(_LAST_RUNTIME).fetchone()[0]
        self._steady_at_zero: int | None = None

    def commit(self, scans: Sequence[Scanned], notes: Sequence[Note]) -> dict[str, Written]:
        """All or nothing, so that it can be tried again. Each notice is answered, by its id."""
        if scans:
            if self._steady_at_zero is None:
                self._steady_at_zero = scans[0].steady - self.runtime
            self.runtime = max(self.runtime, scans[-1].steady - self._steady_at_zero)
        alike = defaultdict(list)
        for each in scans:
            alike[each.area, each.block.tags, each.block.logs].append(each)
        before, written = self._known.copy(), {}
        try:
            with transaction(self._db):
                for parts in alike.values():
                    self._write_scans(parts)
                for note in notes:
                    match note:
                        case Notice():
                            written[note.id] = self._write_notice(note)
                        case Change():
                            insert(self._db, "changes", note._asdict() | {"time": stamp(note.time)})
                        case Delivery():
                            self._db.execute(
                                "DELETE FROM outbox WHERE output = ? AND message = ?", note
                            )
        except BaseException:
            self._known = before
            raise
        return written

    def _write_scans(self, parts: Sequence[Scanned]) -> None:
        area, block = parts[0].area, join([part.block for part in parts])
        verdicts = self._write_verdicts(parts)
        row = block_row(block) | {
            "layout": self._layout(area, block),
            "runtime": self.runtime,
            "evidence": self._known.evidence.is_wanted(area),
            "first_verdict": verdicts.start,
            "verdicts": len(verdicts),
        }
        self._known.evidence.add(area, insert(self._db, "blocks", row), len(block))

    def _write_verdicts(self, parts: Sequence[Scanned]) -> range:
        """Returns their ids."""
        rows = [
            (stamp(v.time), area, v.detector.value, v.score, v.anomalous, v.event, v.reason, setup)
            for area, setup, verdicts in ((p.area, self._setup(p), p.verdicts) for p in parts)
            for v in verdicts
        ]
        if not rows:
            return range(0)
        self._db.conn.executemany(
            "INSERT INTO verdicts (time, area, detector, score, anomalous, event, reason, setup)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            rows,
        )
        (last,) = self._db.execute("SELECT last_insert_rowid()").fetchone()
        return range(last + 1 - len(rows), last + 1)

    def _layout(self, area: str, block: Block) -> int:
        if (key := (area, block.tags, block.logs)) not in self._known.layouts:
            self._known.layouts[key] = layout_id(self._db, area, block)
        return self._known.layouts[key]

    def _setup(self, scanned: Scanned) -> int | None:
        if scanned.setup is None:
            return None
        setup, number = self._known.setups.get(scanned.area, (None, 0))
        if setup != scanned.setup:
            number = use_setup(self._db, scanned.setup)
            self._known.setups[scanned.area] = scanned.setup, number
        return number

    def _write_notice(self, notice: Notice) -> Written:
        area, more = notice.alert.origin, dict[str, int | None](runtime=self.runtime)
        if notice.alert.kind is not Kind.SOURCE:
            blocks = self._known.evidence.claim(notice, area)
            self._db.conn.executemany("UPDATE blocks SET evidence = 1 WHERE id = ?", zip(blocks))
            _, setup = self._known.setups.get(area, (None, None))
            more |= {"block": next(iter(blocks), None), "setup": setup}
        return write_notice(self._db, notice, more)
