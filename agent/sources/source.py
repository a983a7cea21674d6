from dataclasses import dataclass
from typing import Protocol

from agent.scans import Flags, Floats


class LinkError(Exception):
    """The connection is of no further use. The text says why, for the user."""


@dataclass(frozen=True)
class Reading:
    """One read of a source, in the order of its tags."""

    values: Floats  # NaN where bad
    discrete: Flags
    events: dict[str, list[str]]  # new entries of each event log
    problems: dict[str, str]  # why a tag is bad, where the controller says


class Source(Protocol):
    """`connect` and `read` raise LinkError. Reconnecting is the caller's business."""

    async def connect(self) -> None: ...

    async def read(self) -> Reading: ...

    async def close(self) -> None: ...
