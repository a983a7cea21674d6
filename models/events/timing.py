"""How long a machine, and each of its tags, may wait."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from agent.detection.events.model import Timing, Wait
from agent.detection.events.stream import Burst
from agent.detection.events.timing import Stopwatch
from agent.detection.layout import Layout, TagKind
from agent.scans import Floats
from agent.times import SECOND
from models.tails import LEAST_SAMPLES, ceiling

ODDS = 1_000
# A step of a sequence may be held up by what seldom binds. Tags have timers of their own too.
TAG_MARGIN, LOG_MARGIN, MACHINE_MARGIN, MOST_MARGIN = 1.25, 2, 4, 100
WORTH_KEEPING = 1.5  # how much tighter a bound must be than that of fewer steps

Steps = tuple[str, ...]


def fit_timings(
    layout: Layout, tags: tuple[str, ...], runs: Sequence[list[Burst]]
) -> tuple[Timing, ...]:
    """A tag's own waits are what is left to go by where a machine's events interleave freely."""
    quickest = {tag: _quickest(tag, runs) for tag in tags}
    scopes = dict.fromkeys([tags, *((tag,) for tag in tags)])
    logs = set(layout.names(TagKind.LOG))
    timings = (
        _fit(layout, scope, 0 if logs & {*scope} else min(map(quickest.__getitem__, scope)), runs)
        for scope in scopes
    )
    return tuple(timing for timing in timings if timing.longest or timing.shortest)


def _quickest(tag: str, runs: Sequence[list[Burst]]) -> int:
    times = ([b.time for b in run for event in b.events if event.tag == tag] for run in runs)
    return max(min((b - a for run in times for a, b in pairwise(run)), default=0), 0)


def _fit(layout: Layout, tags: Steps, quickest: int, runs: Sequence[list[Burst]]) -> Timing:
    ended: dict[Steps, list[int]] = defaultdict(list)
    cut_short: dict[Steps, list[int]] = defaultdict(list)
    by_next: dict[Steps, list[int]] = defaultdict(list)
    awaited: dict[Steps, Counter[str]] = defaultdict(Counter)
    for bursts in runs:
        watch = Stopwatch(tags, quickest)
        for burst in bursts:
            for lap in watch.take(burst):
                for after in _endings(lap.after):
                    (ended if lap.step else cut_short)[after].append(lap.wait)
                    if lap.step and after:
                        by_next[*after, lap.step].append(lap.wait)
                        awaited[after].update(q[0].tag for q in burst.queues if q[0].tag in tags)

    logged = tags[0] in layout.names(TagKind.LOG)
    margin = MACHINE_MARGIN if len(tags) > 1 else LOG_MARGIN if logged else TAG_MARGIN

    # Where each row is an event, the rows' spacing says nothing of how exact their times are.
    tick = min(layout.interval, SECOND) if layout.on_events else layout.interval
    slack = 1.5 * tick if layout.on_events else layout.longest_step

    def longest(steps: Steps) -> Wait:
        waits = ended[steps] + cut_short[steps]
        limit = _reach(np.add(waits, tick), margin) + slack
        first = tuple(tag for tag, _ in awaited[steps].most_common(3))
        return Wait(steps=steps, seen=max(waits), limit=int(limit), awaited=first)

    def shortest(steps: Steps) -> Wait:
        rates = 1 / np.add(by_next[steps], tick)
        limit = 1 / _reach(rates, margin) - tick - slack
        return Wait(steps=steps, seen=min(by_next[steps]), limit=max(int(limit), 0))

    return Timing(
        tags=tags,
        quickest=quickest,
        longest=_tighter(ended, longest, lambda wait: wait.limit),
        shortest=_tighter(by_next, shortest, lambda wait: 1 / wait.limit if wait.limit else np.inf),
    )


def _reach(values: Floats, margin: float) -> float:
    """How large a normal value may yet be.

    Whatever their shape, one value in n beats the n before it. So a largest value that few
    others come near gets more room, as an operator's whim may decide it.
    """
    largest = values.max()
    by_tail = TAG_MARGIN * np.exp(min(ceiling(np.log(values / largest), ODDS), np.log(MOST_MARGIN)))
    return float(largest * max(margin, by_tail, MOST_MARGIN / (values > largest / 2).sum()))


def _tighter(
    waits: dict[Steps, list[int]], bound: Callable[[Steps], Wait], slack: Callable[[Wait], float]
) -> tuple[Wait, ...]:
    """The bounds that have enough waits behind them, and say more than their endings do."""
    kept: dict[Steps, Wait] = {}
    for steps in sorted((s for s in waits if len(waits[s]) >= LEAST_SAMPLES), key=len):
        wait = bound(steps)
        general = min((slack(kept[e]) for e in _endings(steps) if e in kept), default=np.inf)
        if WORTH_KEEPING * slack(wait) < general:
            kept[steps] = wait
    return tuple(kept.values())


def _endings(steps: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """From none of the steps to all of them."""
    return (steps[start:] for start in range(len(steps), -1, -1))
