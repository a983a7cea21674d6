"""A whole run's bursts, in little memory."""

from collections.abc import Iterator, Sequence

from agent.detection.events.stream import FOREVER, Burst, EventStream
from agent.detection.layout import Event, Layout
from agent.scans import Block

SCANS_IN_A_PASS = 8_192


def bursts_of(layout: Layout, machines: Sequence[Sequence[str]], run: Block) -> Iterator[Burst]:
    """Machines repeat themselves, so equal events and states are kept once."""
    stream = EventStream(layout, machines)
    queues: dict[object, list[list[Event]]] = {}
    states: dict[object, dict[str, str]] = {}
    for number, block in enumerate(run.split(SCANS_IN_A_PASS)):
        for row, time, machine, events, blind, unseen, now in stream.feed(block):
            events = queues.setdefault(tuple(map(tuple, events)), events)
            now = states.setdefault(tuple(now.items()), now)
            yield Burst(number * SCANS_IN_A_PASS + row, time, machine, events, blind, unseen, now)


def closing(run: Block, machines: int) -> list[Burst]:
    """A blind burst closes each machine's run, so that the wait that was going on then counts."""
    end = int(run.times[-1]) + FOREVER
    return [Burst(len(run), end, number, [], True, FOREVER, {}) for number in range(machines)]
