"""Subscribed values."""

from collections import deque
from contextlib import suppress
from math import isfinite

from asyncua import ua

from agent.config.opcua import OpcuaTag
from agent.scans import LOST, number_text
from agent.sources.opcua import values
from agent.sources.opcua.values import UnusableError
from agent.sources.scaling import as_float32

QUEUE_SIZE = 100
MOST_KEPT = 10_000  # between two polls


class ValueWatch:
    def __init__(self, node: str, queue_size: int = QUEUE_SIZE) -> None:
        self.node = node
        self.queue_size = queue_size
        self.event_filter: ua.EventFilter | None = None
        self.latest = ua.DataValue()
        self._changes: deque[ua.DataValue] = deque(maxlen=MOST_KEPT)

    def begin(self) -> None:
        """The server sends the present value first."""

    def notify(self, result: ua.DataValue) -> None:
        self.latest = result
        self._changes.append(result)

    def take(self) -> list[ua.DataValue]:
        changes = list(self._changes)
        self._changes.clear()
        return changes


def invalid_values(tag: OpcuaTag) -> list[float]:
    """The config does not say whether the node is a Float or a Double."""
    return [*tag.invalid, *map(as_float32, tag.invalid)]


def states_passed(tag: OpcuaTag, changes: list[ua.DataValue]) -> list[str]:
    """Those before the last, which is the tag's value now."""
    lost = len(changes) == MOST_KEPT or any(map(values.follows_an_overflow, changes))
    states = [LOST] * lost
    for change in changes[:-1]:
        with suppress(UnusableError):
            raw = values.number(change, tag.index)
            if raw not in invalid_values(tag) and isfinite(state := raw * tag.scale + tag.add):
                states.append(number_text(state))
    return states
