import asyncio
import time
from collections.abc import AsyncIterator
from typing import NamedTuple

from agent.times import MILLISECOND, SECOND


class Moment(NamedTuple):
    """The agent reads no clock but this, so that a replay can bring its own."""

    time: int  # stamps scans, and may be stepped
    steady: int  # measures ages and delays


def now() -> Moment:
    return Moment(time.time_ns() // 1_000_000 * MILLISECOND, time.monotonic_ns() // 1_000)


async def ticks(interval: int) -> AsyncIterator[Moment]:
    """At once, then on a fixed grid. A tick that was missed is skipped, not made up for."""
    start = due = now().steady
    while True:
        yield now()
        steady = now().steady
        due = max(due + interval, steady + (start - steady) % interval)
        await asyncio.sleep((due - steady) / SECOND)
