"""The two forms of an event log on OPC UA."""

from asyncua import Client, ua
from asyncua.common.subscription import DataChangeNotif

from agent.config.opcua import OpcuaTag
from agent.scans import LOST
from agent.sources.event_log import LogCursor
from agent.sources.opcua import values

PUBLISH_EVERY_MS = 100
QUEUE_SIZE = 1_000


class RingLog:
    """An array of codes and a counter, which are polled."""

    def __init__(self, tag: OpcuaTag) -> None:
        self._cursor = LogCursor(tag.names)
        self.polled = ua.NodeId.from_string(str(tag.counter))
        self._ring = ua.NodeId.from_string(tag.node)
        self._fetched: tuple[int, list[int], int, int] | None = None

    async def fetch(self, client: Client, result: ua.DataValue) -> None:
        self._fetched = None
        counter, wrap = values.counter(result)
        if counter != self._cursor.counter:
            # One after the other: a server may answer the parts of one request in any order.
            ring = values.integers(await _read(client, self._ring))
            after, _ = values.counter(await _read(client, self.polled))
            self._fetched = (counter, ring, after, wrap)

    def take(self) -> list[str]:
        return self._cursor.from_ring(*self._fetched) if self._fetched else []


class SubscribedLog:
    """One node that holds [counter, code] of the newest event, so the two change together."""

    def __init__(self, tag: OpcuaTag) -> None:
        self._cursor = LogCursor(tag.names)
        self.polled = ua.NodeId.from_string(tag.node)  # for its quality
        self._subscribed_with: Client | None = None
        self._events: list[str] = []

    async def fetch(self, client: Client, result: ua.DataValue) -> None:
        values.integers(result)
        if client is not self._subscribed_with:
            subscription = await client.create_subscription(PUBLISH_EVERY_MS, self)
            await subscription.subscribe_data_change(
                client.get_node(self.polled), queuesize=QUEUE_SIZE, sampling_interval=ua.Double(0)
            )
            self._subscribed_with = client

    def take(self) -> list[str]:
        events, self._events = self._events, []
        return events

    def datachange_notification(self, node: object, value: object, data: DataChangeNotif) -> None:
        try:
            counter, code, *_ = values.integers(data.monitored_item.Value)
        except values.UnusableError:
            return  # the counter will show whether events were missed meanwhile
        self._events += self._cursor.from_notification(counter, code)
        if len(self._events) > 100 * QUEUE_SIZE:
            self._events = [LOST]

    def status_change_notification(self, status: object) -> None:
        """A lost connection shows in the next read."""


async def _read(client: Client, node: ua.NodeId) -> ua.DataValue:
    return (await client.uaclient.read_attributes([node], ua.AttributeIds.Value))[0]
