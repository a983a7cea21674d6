"""Waits that are too long or too short. Training and scoring share the stopwatch."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from agent.detection.events.model import Timing, Wait
from agent.detection.events.stream import FOREVER, Burst
from agent.detection.verdicts import Finding
from agent.errors import listing
from agent.times import SECOND, plain_duration

DEPTH = 3  # steps that a wait may depend on


class Lap(NamedTuple):
    after: tuple[str, ...]
    wait: int
    step: str | None  # that ended it; None if the wait may have been longer


class Stopwatch:
    """Times the waits between the events of some of a machine's tags."""

    def __init__(self, tags: Collection[str], quickest: int) -> None:
        self._tags = tags
        self._quickest = quickest
        self._exact = False
        self.after: tuple[str, ...] = ()
        self.since: int | None = None

    def take(self, burst: Burst) -> Iterator[Lap]:
        if self.since is None or burst.unseen > self._quickest:
            if self.since is not None and burst.time - burst.unseen > self.since:
                yield Lap(self.after, burst.time - burst.unseen - self.since, None)
            self.after, self.since, self._exact = (), burst.time, False
            return
        queues = [queue for queue in burst.queues if queue[0].tag in self._tags]
        steps = [str(event) for queue in queues for event in queue]
        for step in [" and ".join(steps)] if len(queues) > 1 else steps:
            exact = self._exact and not burst.unseen
            yield Lap(self.after, burst.time - self.since, step if exact else None)
            self.after, self.since = (*self.after, step)[-DEPTH:], burst.time
            self._exact = not burst.unseen


class Timer:
    def __init__(self, timing: Timing, lenience: float) -> None:
        self.tags = timing.tags
        self._stopwatch = Stopwatch(timing.tags, timing.quickest)
        self._longest = {wait.steps: wait for wait in timing.longest}
        self._shortest = {wait.steps: wait for wait in timing.shortest}
        self._lenience = lenience
        self._running: Wait | None = None
        self._states: Mapping[str, str] = {}
        self.due = FOREVER  # from when the present wait is too long

    def take(self, burst: Burst) -> list[Finding]:
        """What came too soon or too late."""
        watch = self._stopwatch
        findings = [self.overdue()] if burst.time - burst.unseen > self.due else []
        for lap in watch.take(burst):
            if lap.step and self._shortest:
                bound = _most_specific(self._shortest, (*lap.after, lap.step))
                if bound and lap.wait * self._lenience < bound.limit:
                    findings.append(self._too_soon(lap, bound, burst))
        self._running, self._states = _most_specific(self._longest, watch.after), burst.states
        self.due = FOREVER
        if self._running and watch.since is not None:
            self.due = watch.since + int(self._lenience * self._running.limit)
            if self.due >= burst.time - burst.unseen:  # time out of sight does not count
                self.due += burst.unseen
        return findings

    def overdue(self) -> Finding:
        assert self._running
        seen, limit = self._running.seen, int(self._lenience * self._running.limit)
        tag, after = self.tags[0], self._stopwatch.after[-1:]
        if len(self.tags) == 1 and tag in self._states:
            what = f"{tag}={self._states[tag]} has lasted"
        elif after:
            what = f"nothing has followed {after[0]}"
        else:
            what = f"there has been no event of {listing(self.tags)}"
        text = f"{what} for over {plain_duration(limit)}, expected at most {plain_duration(seen)}"
        details = {"after": after} | _in_seconds(limit, seen)
        return Finding(f"wait for {tag}", self._running.awaited or self.tags, text, details)

    def _too_soon(self, lap: Lap, bound: Wait, burst: Burst) -> Finding:
        text = (
            f"{lap.step} came {plain_duration(lap.wait)} after {lap.after[-1]}, "
            f"expected at least {plain_duration(bound.seen)}"
        )
        details = {"event": lap.step} | _in_seconds(lap.wait, bound.seen)
        tags = tuple(queue[0].tag for queue in burst.queues if queue[0].tag in self.tags)
        return Finding(f"{lap.step} too soon", tags, text, details)


def _most_specific(waits: Mapping[tuple[str, ...], Wait], steps: tuple[str, ...]) -> Wait | None:
    while steps and steps not in waits:
        steps = steps[1:]
    return waits.get(steps)


def _in_seconds(observed: int, expected: int) -> dict[str, float]:
    return {"observed": observed / SECOND, "expected": expected / SECOND}
