"""Simulated plants: attacks found, a quiet week, and log-loss against the true automaton's."""

from collections import Counter
from collections.abc import Iterator
from math import log

from agent.detection.model import Model
from agent.detection.monitor import Monitor
from agent.errors import listing
from benchmarks.parts import WITHOUT
from benchmarks.simulated_plants import Site
from benchmarks.table import Setup, Table
from benchmarks.trials import DEFAULTS, alerts, missed
from models.training import train

SITES = (
    *("water", "blender", "water + water + blender", "paper"),
    *("random-10", "random-50", "random-150", "random-500"),
)
SEEDS = 20
WEEK = 7 * 86_400  # scans
SCANS_FOR_LOG_LOSS = 40_000


def tables(setup: Setup) -> Iterator[Table]:
    header = (
        *("Plant", "Training scans", "Attacks found", "False alerts in a week"),
        *("Log-loss, over the true one", "Of the network alone", "Missed"),
    )
    yield Table("Simulated plants", header, (_row(name, setup.seeds or SEEDS) for name in SITES))


def _row(name: str, seeds: int) -> list[object]:
    site = Site(name)
    model = train([site.normal()]).model
    trials = [site.attacked(seed) for seed in range(1, seeds + 1)]
    attacks, misses = sum(len(trial.attacks) for trial in trials), missed(model, trials)
    least = site.true_surprise(SCANS_FOR_LOG_LOSS)
    alone, _ = WITHOUT["The learnt automaton"](model, DEFAULTS)
    return [
        name,
        f"{site.training_scans:,}",
        f"{attacks - len(misses)} of {attacks}",
        len(alerts(model, site.quiet(WEEK))),
        *(f"{_surprise(each, site) / least - 1:+.1%}" for each in (model, alone)),
        listing(f"{count} {attack}" for attack, count in Counter(misses).items()),
    ]


def _surprise(model: Model, site: Site) -> float:
    monitor = Monitor("", model, DEFAULTS)
    verdicts = (v for block in site.quiet(SCANS_FOR_LOG_LOSS) for v in monitor.feed(block).verdicts)
    return -sum(log(v.score) for v in verdicts if v.event and v.score is not None)
