from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from agent.detection.events.stream import CONTEXT, UNKNOWN, Burst, EventStream
from agent.detection.model import Event, EventModel, Layout
from agent.detection.runtime import Network
from agent.detection.verdicts import Finding, Kind, Verdict
from agent.scans import LOST, Block

NO_CONTEXT = (UNKNOWN,) * CONTEXT
CONTEXTS_REMEMBERED = 256  # machines work in cycles, so the same contexts keep coming back
EXPECTED_FROM = 0.05
EXPECTED_SHOWN = 3


class EventDetector:
    """A verdict for each event. Its score is the event's probability."""

    def __init__(self, layout: Layout, model: EventModel, threshold: float) -> None:
        self._stream = EventStream(layout)
        self._network = Network(model.graph)
        self._vocabulary = model.limits.vocabulary
        self._numbers = {event: number for number, event in enumerate(self._vocabulary, 1)}
        self._impossible_below = model.limits.threshold
        self._threshold = threshold
        self._context: tuple[int, ...] = NO_CONTEXT
        self._predict = lru_cache(CONTEXTS_REMEMBERED)(self._run_network)

    def judge(self, block: Block) -> list[Verdict]:
        verdicts = []
        for burst in self._stream.feed(block):
            time = int(block.times[burst.row])
            verdicts += [self._judge(event, burst, time) for event in self._likeliest_order(burst)]
            if burst.blind:
                self._context = NO_CONTEXT
        return verdicts

    def _likeliest_order(self, burst: Burst) -> Iterator[Event]:
        """Changes seen in one scan get the benefit of the doubt about which came first."""
        queues = [queue[::-1] for queue in burst.queues]
        while len(queues) > 1:
            yield max(queues, key=lambda queue: self._probability(queue[-1])).pop()
            queues = [queue for queue in queues if queue]
        for queue in queues:
            yield from reversed(queue)

    def _judge(self, event: Event, burst: Burst, time: int) -> Verdict:
        verdict = Verdict(burst.row, time, Kind.EVENT, None, event=str(event))
        number = self._numbers.get(event, UNKNOWN)
        if event.value == LOST:
            self._context = NO_CONTEXT
            return verdict._replace(reason="events were lost")
        if burst.blind:
            self._context = NO_CONTEXT
        if number != UNKNOWN and self._context == NO_CONTEXT:
            self._context = (*NO_CONTEXT[1:], number)
            return verdict._replace(reason="the events before it are not known")

        probability = self._probability(event)
        findings = (self._finding(event, probability),) if probability < self._threshold else ()
        # After a break in the sequence, what came before says nothing about what comes next.
        history = NO_CONTEXT if probability < self._impossible_below else self._context
        self._context = (*history[1:], number)
        return verdict._replace(score=probability, findings=findings)

    def _probability(self, event: Event) -> float:
        number = self._numbers.get(event)
        return self._predict(self._context)[number - 1] if number else 0.0

    def _run_network(self, context: tuple[int, ...]) -> list[float]:
        probabilities: list[float] = self._network(np.array([context], np.int64))[0].tolist()
        return probabilities

    def _expected(self) -> list[tuple[Event, float]]:
        if self._context == NO_CONTEXT:
            return []
        chances = zip(self._vocabulary, self._predict(self._context), strict=True)
        best, *others = sorted(chances, key=lambda pair: -pair[1])[:EXPECTED_SHOWN]
        return [best, *(pair for pair in others if pair[1] >= EXPECTED_FROM)]

    def _finding(self, event: Event, probability: float) -> Finding:
        expected = self._expected()
        odds = f"probability {_percent(probability)}"
        text = f"{event} came ({odds if event in self._numbers else 'never seen in training'})"
        if expected:
            text += ", expected " + " or ".join(f"{e} ({_percent(p)})" for e, p in expected)
        details = {
            "event": str(event),
            "probability": probability,
            "expected": {str(other): chance for other, chance in expected},
        }
        # Equal strengths keep findings in order of arrival: the first locates the attack.
        return Finding(str(event), 1.0, (event.tag, *(e.tag for e, _ in expected)), text, details)


def _percent(probability: float) -> str:
    if probability < 1e-4:
        return "under 0.01%"
    return f"{probability:.2%}" if probability < EXPECTED_FROM else f"{probability:.0%}"
