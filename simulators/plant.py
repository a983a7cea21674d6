"""A scenario as it runs: the controller, the process, and the attacks in between."""

import random
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from agent.scans import Block, Entry, qualify
from agent.times import SECOND, parse_iso
from simulators.attacks import Attack, EventAttack, Force, LogicAttack, Takeover, ValueAttack
from simulators.controller import Controller
from simulators.instruments import Instruments
from simulators.physics import Process
from simulators.scenario import Scenario
from simulators.simulation import Signal, Truth

START = parse_iso("2026-01-01T00:00:00Z")


class Plant:
    """Attacks come one at a time, in the order of their times. A plant that is not attacked
    is not disturbed either."""

    def __init__(self, scenario: Scenario, seed: int, attacked: bool = True) -> None:
        self._scenario = scenario
        self.interval = scenario.interval
        self.settle = scenario.settle
        self.signals: Sequence[Signal] = [
            *(Signal(sensor.name, "float32") for sensor in scenario.sensors),
            *(Signal(bit, "bool") for bit in scenario.bits),
            *([Signal(scenario.log, "log", tuple(scenario.observable))] if scenario.log else []),
        ]
        self.truth: list[Truth] = []
        self._rng = random.Random(seed)
        self._controller = Controller(scenario.automaton, self._rng)
        self._process = Process(scenario.tanks, scenario.flows, self._rng)
        self._instruments = Instruments(scenario, attacked)
        # The bits three ways: as the controller means them, as they are, and as they are reported.
        self._meant, self._actual, self._reported = (dict(scenario.bits) for _ in range(3))
        self._logged: list[str] = []
        self._waiting = deque(sorted(scenario.attacks, key=lambda a: a.at) if attacked else ())
        self._attack: Attack | None = None
        self._began: int | None = None

    def scans(self) -> Iterator[Block]:
        """Without end."""
        tags = tuple(signal.name for signal in self.signals)
        logs = frozenset(filter(None, [self._scenario.log]))
        for time in count(START, self.interval):
            self._schedule(time)
            self._control(time)
            self._force(time)
            self._process.advance(self._actual, self.interval / SECOND)
            row = self._measure(time) + [0] * len(logs)
            values = np.array([row], np.float32).astype(np.float64)
            entries = tuple(Entry(0, log, event) for log in logs for event in self._logged)
            self._logged = []
            if self._began is not None:
                self.truth[-1].end = time
            yield Block(tags, logs, np.array([time]), values, qualify(values), entries)

    def _schedule(self, time: int) -> None:
        attack = self._attack
        if attack and self._began is not None:
            if isinstance(attack, Takeover):
                over = not self._controller.is_taken_over
            else:
                over = time >= self._began + attack.lasts
            if over:
                self._attack = self._began = None
                self._actual, self._reported = dict(self._meant), dict(self._meant)
        elif not attack and self._waiting and time - START >= self._waiting[0].at:
            self._attack = self._waiting.popleft()
            if isinstance(self._attack, Takeover) and self._scenario.attacker:
                self._controller.admit(self._scenario.attacker)

    def _begin(self, time: int) -> int:
        if self._began is None:
            self._began = time
            self.truth.append(Truth(str(self._attack), time, time))
        return self._began

    def _control(self, time: int) -> None:
        attack = self._attack if isinstance(self._attack, EventAttack) else None
        self._controller.tampering = self._attack if isinstance(self._attack, LogicAttack) else None
        self._controller.has_deviated, quiet = False, True
        for event in self._controller.scan(self._process.levels):
            quiet = False
            if self._controller.is_taken_over:
                self._begin(time)
            self._meant |= self._scenario.events.get(event, {})
            if attack and not attack.injects and event == attack.event:
                self._begin(time)
                self._fire(event, happens=not attack.is_physical, reported=False)
            else:
                self._fire(event, happens=True, reported=True)
        if self._controller.has_deviated:
            self._begin(time)
        # In a busy scan, a false event could undo a true one and leave no trace of either.
        due = attack and attack.injects and self._began is None and quiet
        if attack and due and self._would_show(attack.event):
            self._begin(time)
            self._fire(attack.event, happens=attack.is_physical, reported=True)

    def _force(self, time: int) -> None:
        if isinstance(attack := self._attack, Force):
            if self._began is None:
                self._begin(time)
                self._forced = {attack.tag: not self._meant[attack.tag]}
            self._actual |= self._forced
            self._reported |= self._forced

    def _would_show(self, event: str) -> bool:
        bits = self._scenario.events.get(event, {})
        changes = self._scenario.log or any(self._reported[b] != on for b, on in bits.items())
        return bool(changes) and not self._controller.may_fire(event)

    def _fire(self, event: str, happens: bool, reported: bool) -> None:
        bits = self._scenario.events.get(event, {})
        if happens:
            self._actual |= bits
        if reported:
            self._reported |= bits
            self._logged.append(event)

    def _measure(self, time: int) -> list[float]:
        quantities = {**self._process.levels, **self._process.rates, **self._actual}
        values = {s.name: s.measure(quantities, self._rng) for s in self._scenario.sensors}
        attack = self._attack if isinstance(self._attack, ValueAttack) else None
        attacked_for = time - self._begin(time) if attack else 0
        return self._instruments.report(values | self._reported, time - START, attack, attacked_for)
