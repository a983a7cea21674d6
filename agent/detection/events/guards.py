"""An event that comes at the wrong process value, such as a pump that stops at another level."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from agent.detection.events.model import Guard
from agent.detection.events.stream import Burst
from agent.detection.layout import Event, Layout
from agent.detection.steps import StepStream
from agent.detection.verdicts import Finding
from agent.scans import Block


class Guards:
    """Both the event's scan and the one before must be wrong, as either may hold a glitch."""

    def __init__(self, layout: Layout, guards: Sequence[Guard], lenience: float) -> None:
        self._tags = list(dict.fromkeys(guard.tag for guard in guards))
        self._steps = StepStream(layout, self._tags)
        self._lenience = lenience
        self._guards: dict[Event, list[Guard]] = defaultdict(list)
        for guard in guards:
            self._guards[guard.event].append(guard)

    def feed(self, block: Block) -> None:
        if self._tags:
            self._values = self._steps.feed(block)

    def take(self, burst: Burst) -> Iterator[Finding]:
        """The burst is one of the block that was fed last."""
        if burst.unseen:
            return
        for event in burst.events:
            for guard in self._guards.get(event, ()):
                cell = burst.row, self._tags.index(guard.tag)
                now, before = float(self._values.now[cell]), float(self._values.before[cell])
                if _excess(guard, now) > self._lenience < _excess(guard, before):
                    yield _finding(guard, now)


def _excess(guard: Guard, value: float) -> float:
    """How far the value is beyond those of training. A limit is at 1."""
    (least, most), (low, high) = guard.seen, guard.limits
    return max((least - value) / (least - low), (value - most) / (high - most))


def _finding(guard: Guard, value: float) -> Finding:
    event, (least, most) = guard.event, guard.seen
    text = f"{event} came with {guard.tag} at {value:.4g}, expected {least:.4g} to {most:.4g}"
    details = {"event": str(event), "tag": guard.tag, "observed": value, "expected": guard.seen}
    return Finding(f"{event} at {guard.tag}", (event.tag, guard.tag), text, details)
