"""From the true values of a scan to those that the controller publishes."""

from collections import deque

from simulators.attacks import ValueAttack
from simulators.scenario import Scenario


class Instruments:
    def __init__(self, scenario: Scenario, disturbed: bool) -> None:
        self._interval = scenario.interval
        self._disturbances = scenario.disturbances if disturbed else []
        attacks = [attack for attack in scenario.attacks if isinstance(attack, ValueAttack)]
        kept = 2 + max((attack.lasts for attack in attacks), default=0) // self._interval
        tags = [each.tag for each in attacks] + [each.tag for each in self._disturbances]
        self._history = {tag: deque[float](maxlen=kept) for tag in tags}

    def report(
        self, values: dict[str, float], elapsed: int, attack: ValueAttack | None, attacked_for: int
    ) -> list[float]:
        for tag, history in self._history.items():
            history.append(values[tag])
        if attack:
            history = self._history[attack.tag]
            values[attack.tag] = attack.falsify(history, attacked_for, self._interval)
        for disturbance in self._disturbances:
            tag, history = disturbance.tag, self._history[disturbance.tag]
            previous = history[max(-2, -len(history))]
            values[tag] = disturbance.distort(values[tag], previous, elapsed, self._interval)
        return list(values.values())
