"""The scans of an area that wait to be scored together."""

from agent.detection.layout import Layout
from agent.detection.lookout import Lookout
from agent.scans import Block, join
from agent.times import SECOND

LONGEST_WAIT, MOST_WAITING = SECOND, 20


class Waiting:
    def __init__(self, interval: int, layout: Layout | None, tags: tuple[str, ...]) -> None:
        # Half an interval to spare, as a tick may come a little early or late.
        self._patience = LONGEST_WAIT - 1.5 * interval
        self._lookout = Lookout(layout, tags) if layout and self._patience >= 0 else None
        self._scans: list[Block] = []
        self._since = 0

    def __len__(self) -> int:
        return len(self._scans)

    def add(self, scan: Block, steady: int) -> int:
        """Returns its urgency."""
        if not self._scans:
            self._since = steady
        self._scans.append(scan)
        return self._lookout.urgency(scan) if self._lookout else 0

    def is_due(self, steady: int) -> bool:
        """Whether they cannot wait for another."""
        return len(self) >= MOST_WAITING or (
            len(self) > 0 and steady - self._since > self._patience
        )

    def take(self) -> Block:
        scans, self._scans = self._scans, []
        return join(scans)
