"""The two forms of an event log that a controller counts."""

from contextlib import suppress

from agent.config.opcua import OpcuaTag
from agent.sources.event_log import LogCursor
from agent.sources.opcua import values
from agent.sources.opcua.nodes import Nodes
from agent.sources.opcua.watches import ValueWatch

QUEUE_SIZE = 1_000


class RingLog:
    """An array of codes and a counter."""

    def __init__(self, tag: OpcuaTag) -> None:
        self.cursor = LogCursor(tag.names)
        self._ring, self.counter = tag.node, str(tag.counter)
        self._fetched: tuple[int, list[int], int, int] | None = None

    async def fetch(self, nodes: Nodes, result: values.Result) -> None:
        self._fetched = None
        counter, wrap = values.counter(result)
        if self.cursor.needs_ring(counter):
            # One after the other: a server may answer the parts of one request in any order.
            ring = values.integers(*await nodes.read([self._ring]))
            after, _ = values.counter(*await nodes.read([self.counter]))
            self._fetched = (counter, ring, after, wrap)

    def take(self) -> list[str]:
        return self.cursor.from_ring(*self._fetched) if self._fetched else []


class SubscribedLog:
    """One node that holds [counter, code] of the newest event, so the two change together."""

    def __init__(self, tag: OpcuaTag) -> None:
        self._cursor = LogCursor(tag.names)
        self.watch = ValueWatch(tag.node, QUEUE_SIZE)

    def check(self) -> None:
        values.integers(self.watch.latest)

    def take(self) -> list[str]:
        events = []
        for change in self.watch.take():
            with suppress(values.UnusableError):  # the counter will show what was missed meanwhile
                counter, code, *_ = values.integers(change)
                events += self._cursor.from_notification(counter, code)
        return events
