"""How likely was each event of a machine, given those before it?"""

from collections.abc import Iterator
from heapq import nlargest
from operator import itemgetter

from agent.detection.events.forecast import NO_CONTEXT, Forecaster, States
from agent.detection.events.model import Machine
from agent.detection.events.stream import UNKNOWN, Burst
from agent.detection.labels import percent
from agent.detection.layout import Event
from agent.detection.settings import Settings
from agent.detection.verdicts import Detector, Finding, Verdict
from agent.scans import LOST

EXPECTED_FROM = 0.05
EXPECTED_SHOWN = 3


class Order:
    """A verdict for each event. Its score is the event's probability."""

    def __init__(self, forecaster: Forecaster, machine: Machine, settings: Settings) -> None:
        self._forecaster = forecaster
        self._machine = machine
        self._settings = settings
        self._threshold = settings.event_limit(machine.threshold)
        self._context = NO_CONTEXT
        self._states: States = ()

    def judge(self, burst: Burst) -> list[Verdict]:
        verdicts = [self._judge(event, burst) for event in self._likeliest_order(burst)]
        if burst.blind:
            self._forget()
        return verdicts

    def _likeliest_order(self, burst: Burst) -> Iterator[Event]:
        """Changes seen in one scan get the benefit of the doubt about which came first."""
        queues = [queue[::-1] for queue in burst.queues]
        while len(queues) > 1:
            heads = [self._forecaster.numbers.get(queue[-1], UNKNOWN) for queue in queues]
            chances = [self._chance_to_lead(head, heads) for head in heads]
            yield queues[chances.index(max(chances))].pop()
            queues = [queue for queue in queues if queue]
        for queue in queues:
            yield from reversed(queue)

    def _chance_to_lead(self, number: int, heads: list[int]) -> float:
        """With no events before it, go by whether another of the scan's may follow it."""
        if number == UNKNOWN:
            return 0.0
        forecast, walker = self._forecaster.forecast, self._forecaster.walker
        if self._context != NO_CONTEXT:
            return float(forecast(self._context, self._states)[number - 1])
        following = forecast((*NO_CONTEXT[1:], number), walker.step((), number))
        return float(sum(following[head - 1] for head in heads if head not in (number, UNKNOWN)))

    def _judge(self, event: Event, burst: Burst) -> Verdict:
        verdict = Verdict(burst.row, burst.time, Detector.EVENT, None, event=str(event))
        number = self._forecaster.numbers.get(event, UNKNOWN)
        if event.value == LOST or burst.blind:
            self._forget()
        if event.value == LOST:
            return verdict._replace(reason="events were lost")
        if number != UNKNOWN and self._context == NO_CONTEXT:
            self._remember(number)
            return verdict._replace(reason="the events before it are not known")

        probability = self._probability(event)
        excused = self._context[0] == UNKNOWN and self._has_followed(number)
        anomalous = not probability or (probability < self._threshold and not excused)
        findings = (self._finding(event, probability),) if anomalous else ()
        if not all(map(self._settings.is_heard, findings)):
            self._forget()
            return verdict._replace(reason="a muted tag may be the cause")
        # After a break in the sequence, what came before says nothing about what comes next.
        if number == UNKNOWN or (probability < self._machine.threshold and not excused):
            self._forget()
        self._remember(number)
        return verdict._replace(score=probability, findings=findings)

    def _has_followed(self, number: int) -> bool:
        """A short context fits many states of a large plant, so a legal event may be unlikely."""
        return any(number in self._forecaster.walker.exits[state] for state in self._states[-1:])

    def _forget(self) -> None:
        self._context, self._states = NO_CONTEXT, ()

    def _remember(self, number: int) -> None:
        self._context = (*self._context[1:], number)
        self._states = self._forecaster.walker.step(self._states, number)

    def _probability(self, event: Event) -> float:
        if number := self._forecaster.numbers.get(event):
            return float(self._forecaster.forecast(self._context, self._states)[number - 1])
        return self._machine.newcomers

    def _expected(self) -> list[tuple[Event, float]]:
        if self._context == NO_CONTEXT:
            return []
        chances = self._forecaster.forecast(self._context, self._states)
        pairs = zip(self._forecaster.vocabulary, chances.tolist(), strict=True)
        own = (pair for pair in pairs if pair[0].tag in self._machine.tags)
        best, *others = nlargest(EXPECTED_SHOWN, own, itemgetter(1))
        return [best, *(pair for pair in others if pair[1] >= EXPECTED_FROM)]

    def _finding(self, event: Event, probability: float) -> Finding:
        expected = self._expected()
        known = event in self._forecaster.numbers
        odds = f"probability {percent(probability)}" if known else "never seen in training"
        text = f"{event} came ({odds})"
        if expected:
            text += ", expected " + " or ".join(f"{e} ({percent(p)})" for e, p in expected)
        details = {
            "event": str(event),
            "probability": probability,
            "expected": {str(other): chance for other, chance in expected},
        }
        return Finding(str(event), (event.tag, *(e.tag for e, _ in expected)), text, details)
