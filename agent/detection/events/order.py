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
        if self._context != NO_CONTEXT:
            return self._chance(number)
        after = (*NO_CONTEXT[1:], number), self._forecaster.walker.step((), number)
        others = (head for head in heads if head not in (number, UNKNOWN))
        return sum(self._forecaster.probability(*after, head) for head in others)

    def _judge(self, event: Event, burst: Burst) -> Verdict:
        number = self._forecaster.numbers.get(event, UNKNOWN)
        if event.value == LOST or burst.blind:
            self._forget()
        if event.value == LOST:
            return _unscored(event, burst, "events were lost")
        if number != UNKNOWN and self._context == NO_CONTEXT:
            self._remember(number)
            return _unscored(event, burst, "the events before it are not known")

        probability = self._machine.newcomers if number == UNKNOWN else self._chance(number)
        excused = self._context[0] == UNKNOWN and self._has_followed(number)
        findings: tuple[Finding, ...] = ()
        if not probability or (probability < self._threshold and not excused):
            findings = (self._finding(event, probability),)
            if not self._settings.is_heard(findings[0]):
                self._forget()
                return _unscored(event, burst, "a muted tag may be the cause")
        # After a break in the sequence, what came before says nothing about what comes next.
        if number == UNKNOWN or (probability < self._machine.threshold and not excused):
            self._forget()
        self._remember(number)
        return Verdict(burst.row, burst.time, Detector.EVENT, probability, findings, str(event))

    def _has_followed(self, number: int) -> bool:
        """A short context fits many states of a large plant, so a legal event may be unlikely."""
        return any(number in self._forecaster.walker.exits[state] for state in self._states[-1:])

    def _forget(self) -> None:
        self._context, self._states = NO_CONTEXT, ()

    def _remember(self, number: int) -> None:
        self._context = (*self._context[1:], number)
        self._states = self._forecaster.walker.step(self._states, number)

    def _chance(self, number: int) -> float:
        return self._forecaster.probability(self._context, self._states, number)

    def _expected(self) -> list[tuple[Event, float]]:
        if self._context == NO_CONTEXT:
            return []
        numbered = self._forecaster.numbers.items()
        own = ((e, self._chance(number)) for e, number in numbered if e.tag in self._machine.tags)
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


def _unscored(event: Event, burst: Burst, reason: str) -> Verdict:
    return Verdict(burst.row, burst.time, Detector.EVENT, None, event=str(event), reason=reason)
