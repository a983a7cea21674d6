"""Scans with known attacks, pushed through the monitor that `run` and `score` use."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from agent.detection.alerts import Alert
from agent.detection.model import Model
from agent.detection.monitor import Monitor
from agent.detection.settings import Settings
from agent.scans import Block
from simulators.simulation import Truth

BLOCK_SIZE = 1_024
DEFAULTS = Settings()


class Trial(NamedTuple):
    scans: Block
    attacks: Sequence[Truth]  # each with its time to settle


def alerts(model: Model, blocks: Iterable[Block], settings: Settings = DEFAULTS) -> list[Alert]:
    """Each as it stood last."""
    monitor = Monitor("", model, settings)
    parts = (part for block in blocks for part in block.split(BLOCK_SIZE))
    changes = (alert for part in parts for alert in monitor.feed(part).changes)
    return list({(alert.kind, alert.started): alert for alert in changes}.values())


def delays(
    model: Model, trials: Iterable[Trial], settings: Settings = DEFAULTS
) -> Iterator[tuple[str, float | None]]:
    """For each attack: how far through it the first alert opened, if one did."""
    for scans, attacks in trials:
        opened = [alert.started for alert in alerts(model, [scans], settings)]
        for attack in attacks:
            shares = ((time - attack.start) / (attack.end - attack.start) for time in opened)
            yield attack.name, min((share for share in shares if 0 <= share <= 1), default=None)


def missed(model: Model, trials: Iterable[Trial]) -> list[str]:
    return [name for name, delay in delays(model, trials) if delay is None]
