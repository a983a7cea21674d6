"""What is handed to the writer."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from agent.detection.alerts import Alert
from agent.detection.verdicts import Verdict
from agent.scans import Block
from agent.store.database import stamp
from agent.store.setups import Setup

Message = dict[str, Any]
TAGS_IN_MESSAGE = 50


class Scanned(NamedTuple):
    area: str
    block: Block
    steady: int
    verdicts: Sequence[Verdict] = ()
    setup: Setup | None = None


class Change(NamedTuple):
    time: int
    outcome: Literal["applied", "refused"]
    summary: str


class Notice(NamedTuple):
    """An alert as it stands. Its `uid` needs no database, and outlives one."""

    uid: str
    state: Literal["opened", "changed", "closed"]
    alert: Alert
    outputs: tuple[str, ...] = ()  # that are to be told
    is_announced: bool = False  # already, as it could not be stored

    @property
    def id(self) -> str:
        return f"{self.uid}-{self.state}"

    def fields(self) -> dict[str, Any]:
        alert = self.alert
        return {
            "uid": self.uid,
            "area": alert.area,
            "kind": alert.kind.value,
            "started": stamp(alert.started),
            # The clock may have been stepped back meanwhile.
            "ended": None if alert.ended is None else stamp(max(alert.ended, alert.started)),
            "tags": alert.tags,
            "summary": alert.summary,
            "evidence": [finding.details for finding in alert.findings],
        }

    def message(self, number: int | None) -> Message:
        """`number` is the alert's id in the database, if it has reached that."""
        head = {"id": self.id, "state": self.state, "alert": number, "stored": number is not None}
        return head | self.fields() | {"tags": self.alert.tags[:TAGS_IN_MESSAGE]}


class Delivery(NamedTuple):
    output: str
    message: str  # its id


Note = Notice | Change | Delivery
Record = Scanned | Note


def is_news(record: Record) -> bool:
    """An alert's opening or closing."""
    return isinstance(record, Notice) and record.state != "changed"
