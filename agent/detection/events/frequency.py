"""Legal events at the wrong frequencies: a CUSUM for each choice that a machine has."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from math import log

from agent.detection.events.forecast import States, Walker
from agent.detection.events.stream import UNKNOWN, Burst
from agent.detection.layout import Event
from agent.detection.verdicts import Finding

ODDS = 4.0  # each test is for an event whose odds have grown by this much
LEAST_VARIANCE = 20.0  # of its count in training, for its odds to be known well enough
MOST_REMEMBERED = 1.05  # of the limit
CLEARS_BELOW = 0.8
# The machine may no longer come to a choice at all, once it is back to normal.
EXPIRES_AFTER = 8  # times the usual distance between the events that raised it


@dataclass
class _Test:
    began: int  # the machine's count of events when the evidence was last 0
    evidence: float = 0.0
    visits: int = 0
    taken: int = 0


class Frequencies:
    def __init__(self, walker: Walker, vocabulary: Sequence[Event], limit: float) -> None:
        self._walker = walker
        self._vocabulary = vocabulary
        self._numbers = {event: number for number, event in enumerate(vocabulary, 1)}
        self._limit = limit
        self._rng = random.Random(0)
        self._states: States = ()
        self._previous = UNKNOWN
        self._tests: dict[tuple[int, int], _Test] = {}
        self._raised: dict[tuple[int, int], tuple[float, Finding]] = {}
        self._events = 0
        self.peak = 0.0

    @property
    def findings(self) -> list[Finding]:
        return [finding for _, finding in self._raised.values()]

    def take(self, burst: Burst) -> None:
        """The changes of one scan are shuffled as in training, or the likelier would seem ever
        more frequent."""
        if burst.blind:
            self._states = ()
            return
        for event in burst.shuffled(self._rng):
            number = self._numbers.get(event, UNKNOWN)
            if number != UNKNOWN:
                self._count(number)
            self._states, self._previous = self._walker.step(self._states, number), number

    def _count(self, came: int) -> None:
        """The deepest state knows the choice best; the shallowest pools many that are rare."""
        self._events += 1
        for state in {*self._states[:1], *self._states[-1:]}:
            visits = self._walker.visits[state]
            for event, count in self._walker.exits[state].items():
                usual = count / visits
                if count * (1 - usual) >= LEAST_VARIANCE:
                    self._update((state, event), event == came, usual)
        for key in [key for key, (expiry, _) in self._raised.items() if expiry < self._events]:
            del self._raised[key], self._tests[key]

    def _update(self, key: tuple[int, int], taken: bool, usual: float) -> None:
        if not (test := self._tests.get(key)):
            if not taken:
                return  # its evidence is 0, and would stay so
            test = self._tests[key] = _Test(self._events)
        test.evidence += taken * log(ODDS) - log(1 + (ODDS - 1) * usual)
        test.evidence = min(test.evidence, MOST_REMEMBERED * self._limit)
        test.visits += 1
        test.taken += taken
        self.peak = max(self.peak, test.evidence)
        if test.evidence < CLEARS_BELOW * self._limit:
            if self._raised.pop(key, None) or test.evidence <= 0:
                del self._tests[key]
        elif taken and (key in self._raised or test.evidence > self._limit):
            expiry = self._events + EXPIRES_AFTER * (self._events - test.began) / test.taken
            self._raised[key] = (expiry, self._finding(key[1], test, usual))

    def _finding(self, number: int, test: _Test, usual: float) -> Finding:
        after, event = self._vocabulary[self._previous - 1], self._vocabulary[number - 1]
        expected = usual * test.visits
        text = (
            f"{event} followed {after} {test.taken} times in {test.visits}, "
            f"expected about {expected:.0f}"
        )
        details = {"event": str(event), "observed": test.taken, "expected": expected}
        return Finding(f"{event} too often", (event.tag,), text, details)
