"""Which blocks lie around an alert, and are kept longer than the others."""

from dataclasses import dataclass, field
from typing import NamedTuple

from agent.store.writing.records import Notice

SCANS_AROUND = 300
MOST_SCANS_AFTER = 3_000  # an alert that stands for weeks must not hold all that is recorded


class _Claim(NamedTuple):
    area: str
    scans: int  # still to come
    is_open: bool


@dataclass
class Evidence:
    recent: dict[str, tuple[tuple[int, int], ...]] = field(default_factory=dict)  # id and scans
    claims: dict[str, _Claim] = field(default_factory=dict)

    def copy(self) -> "Evidence":
        return Evidence(dict(self.recent), dict(self.claims))

    def is_wanted(self, area: str) -> bool:
        return any(claim.area == area and claim.scans > 0 for claim in self.claims.values())

    def add(self, area: str, block: int, scans: int) -> None:
        earlier = self.recent.get(area, ())
        while sum(count for _, count in earlier[1:]) >= SCANS_AROUND:
            earlier = earlier[1:]
        self.recent[area] = (*earlier, (block, scans))
        self.claims = {
            uid: claim._replace(scans=claim.scans - scans * (claim.area == area))
            for uid, claim in self.claims.items()
            if claim.is_open or claim.scans > 0
        }

    def claim(self, notice: Notice, area: str) -> list[int]:
        """Returns the blocks that led up to an alert, at the first word of it."""
        known = self.claims.get(notice.uid)
        scans, is_open = known.scans if known else MOST_SCANS_AFTER, notice.alert.ended is None
        scans = scans if is_open else min(scans, SCANS_AROUND)
        self.claims[notice.uid] = _Claim(area, scans, is_open)
        return [] if known else [block for block, _ in self.recent.get(area, ())]
