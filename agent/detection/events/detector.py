from collections import defaultdict

from agent.detection.events.forecast import Forecaster
from agent.detection.events.frequency import Frequencies
from agent.detection.events.guards import Guards
from agent.detection.events.model import EventModel, Machine
from agent.detection.events.order import Order
from agent.detection.events.states import StateWatch
from agent.detection.events.stream import Burst, EventStream
from agent.detection.events.timing import Timer
from agent.detection.layout import Layout
from agent.detection.settings import Settings
from agent.detection.verdicts import Calm, Detector, Finding, Judged, Verdict
from agent.scans import Block

# A machine that was put out of step often stumbles again before it is back in its cycle.
EVENTS_TO_SETTLE, SCANS_TO_SETTLE = 12, 100  # whichever comes first


class _Checks:
    """Everything that is checked of one machine by itself."""

    def __init__(
        self, layout: Layout, machine: Machine, forecaster: Forecaster, settings: Settings
    ) -> None:
        self.order = Order(forecaster, machine, settings)
        self.events = 0
        self._frequencies = Frequencies(
            forecaster.walker, forecaster.vocabulary, settings.lenience * machine.frequency_limit
        )
        self._states = StateWatch(layout, machine, settings.muted)
        self._timers = [Timer(timing, settings.lenience) for timing in machine.timings]
        self._lasting: list[StateWatch | Timer] = [self._states, *self._timers]

    def take(self, burst: Burst) -> list[Finding]:
        self.events += len(burst.events)
        self._frequencies.take(burst)
        self._states.take(burst)
        tags = {queue[0].tag for queue in burst.queues}
        timers = (t for t in self._timers if burst.unseen or not tags.isdisjoint(t.tags))
        return [finding for timer in timers for finding in timer.take(burst)]

    @property
    def due(self) -> float:
        """From when something is amiss, unless an event comes first."""
        if self._frequencies.findings:
            return -float("inf")
        return min(check.due for check in self._lasting)

    def standing(self, time: int) -> list[Finding]:
        overdue = [check.overdue() for check in self._lasting if time > check.due]
        return overdue + self._frequencies.findings


class EventDetector:
    """A verdict for each event, and one for each scan in which a rule is broken."""

    def __init__(self, layout: Layout, model: EventModel, settings: Settings) -> None:
        machines, forecaster = model.limits.machines, Forecaster(model)
        self._stream = EventStream(layout, [machine.tags for machine in machines])
        self._checks = [_Checks(layout, machine, forecaster, settings) for machine in machines]
        self._tags = {tag for machine in machines for tag in machine.tags}
        self._guards = Guards(model.limits.guards, settings.lenience)
        self._due = [checks.due for checks in self._checks]
        self.due = min(self._due)
        self._is_heard = settings.is_heard
        self._scans = 0
        self._unsettled: dict[int, tuple[int, int]] = {}  # until these counts of events and scans

    def judge(self, block: Block) -> Judged:
        self._guards.feed(block)
        bursts: dict[int, list[Burst]] = defaultdict(list)
        for burst in self._stream.feed(block):
            bursts[burst.row].append(burst)

        judged = Judged([], [Calm.SETTLED] * len(block))
        for row, time in enumerate(block.times.tolist()):
            self._scans += 1
            if row in bursts and (why := block.why_missing(row, self._tags)):
                judged.verdicts.append(Verdict(row, time, Detector.EVENT, None, reason=why))
            if row in bursts or time > self.due:
                judged.verdicts.extend(self._judge_scan(row, time, bursts.get(row, [])))
            if self._unsettled and not self._settle():
                judged.calm[row] = Calm.UNSETTLED
        return judged

    def _judge_scan(self, row: int, time: int, bursts: list[Burst]) -> list[Verdict]:
        verdicts: list[Verdict] = []
        findings: list[Finding] = []
        for burst in bursts:
            checks = self._checks[burst.machine]
            ordered = checks.order.judge(burst)
            broken = list(filter(self._is_heard, (*self._guards.take(burst), *checks.take(burst))))
            self._due[burst.machine] = checks.due
            self.due = min(self._due)
            if broken or any(verdict.anomalous for verdict in ordered):
                self._unsettle(burst.machine)
            verdicts += ordered
            findings += broken
        if time > self.due:
            for machine in (machine for machine, due in enumerate(self._due) if time > due):
                if standing := list(filter(self._is_heard, self._checks[machine].standing(time))):
                    findings += standing
                    self._unsettle(machine)
        if findings:
            verdicts.append(Verdict(row, time, Detector.RULE, len(findings), tuple(findings)))
        return verdicts

    def _settle(self) -> bool:
        """Returns whether every machine has."""
        for machine, (events, scans) in list(self._unsettled.items()):
            if self._checks[machine].events >= events or self._scans >= scans:
                del self._unsettled[machine]
        return not self._unsettled

    def _unsettle(self, machine: int) -> None:
        events = self._checks[machine].events
        self._unsettled[machine] = (events + EVENTS_TO_SETTLE, self._scans + SCANS_TO_SETTLE)
