"""What is lost without each part of the detectors."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from pydantic import TypeAdapter

from agent.detection.model import Model
from agent.detection.monitor import Monitor
from agent.detection.settings import Settings
from agent.recordings.reader import read_csv
from agent.scans import Block
from agent.times import parse_duration
from benchmarks import plant_data, plc_logs
from benchmarks.metrics import Alarms, cells
from benchmarks.parts import WITHOUT, Change
from benchmarks.simulated_plants import Site
from benchmarks.table import Setup, Table
from benchmarks.trials import DEFAULTS, Trial, delays
from models.training import train
from simulators.attacks import Attack

SITES = ("water", "blender", "paper", "random-50")
SEEDS = 5
# Small enough that only one part is likely to notice.
SUBTLE: dict[str, tuple[str, dict[str, object]]] = {
    "A level steps by 3%": ("water", {"kind": "bias", "tag": "LT201", "by": 3.0, "lasts": "1m"}),
    "A level creeps": ("blender", {"kind": "drift", "tag": "LT301", "by": 40.0, "lasts": "1h"}),
    "A flow freezes": ("water", {"kind": "freeze", "tag": "FT301", "lasts": "1m"}),
    "A setpoint moves by 12%": (
        "blender",
        {"kind": "setpoint", "event": "stop_feed", "by": 12.0, "lasts": "5m"},
    ),
}

Attacked = list[tuple[Model, list[Trial]]]


def tables(setup: Setup) -> Iterator[Table]:
    header = (
        *("Without", "BATADAL S", "F1", "SKAB F1", "TEP detected"),
        *("PLC logs: found", "Mean delay", "Simulated: found", "Mean delay"),
    )
    yield Table("What each part adds", header, _rows(setup))
    yield subtle_attacks(setup)


def subtle_attacks(setup: Setup) -> Table:
    seeds = range(1, 1 + 2 * (setup.seeds or SEEDS))
    trained = cache(lambda name: train([Site(name).normal()]).model)

    def row(title: str, name: str, attack: dict[str, object]) -> list[str]:
        site = Site(name)
        (scenario,) = site.scenarios
        planned = TypeAdapter(list[Attack]).validate_python([attack | {"at": "10m"}])
        update = {"attacks": planned, "duration": parse_duration("75m")}
        site.scenarios = [scenario.model_copy(update=update)]
        attacked = [(trained(name), list(map(site.attacked, seeds)))]
        found = {part: _found(attacked, change) for part, change in WITHOUT.items()}
        worst = max(found, key=lambda part: found[part][1])
        return [title, *found["Nothing"], worst, *found[worst]]

    header = ("Attack", "Found", "Mean delay", "Worst without", "Found", "Mean delay")
    return Table("Subtle attacks", header, (row(title, *each) for title, each in SUBTLE.items()))


def _rows(setup: Setup) -> Iterator[list[str]]:
    read, sets = cache(read_csv), plant_data.load(setup.data, setup.work)
    models = [train(list(map(read, task.training))).model for task in sets.tasks]
    logs = [plc_logs.learn(setup.data / "plc-logs" / name, setup.work, 0) for name in plc_logs.LOGS]
    injected = [(log.model, log.trials) for log in logs]
    seeds = range(1, 1 + (setup.seeds or SEEDS))
    simulated = [
        (train([site.normal()]).model, list(map(site.attacked, seeds))) for site in map(Site, SITES)
    ]
    for part, change in WITHOUT.items():
        results = [
            [_alarms(*change(model, DEFAULTS), read(test.path)) for test in task.tests]
            for model, task in zip(models, sets.tasks, strict=True)
        ]
        s, f1, _, _, skab, _, tep, _ = cells(sets, results)
        yield [part, s, f1, skab, tep, *_found(injected, change), *_found(simulated, change)]


def _alarms(model: Model, settings: Settings, scans: Block) -> Alarms:
    return Alarms(np.array(list(map(bool, Monitor("", model, settings).feed(scans).open_alerts))))


def _found(attacked: Attacked, change: Change) -> tuple[str, str]:
    """The delay is a share of the attack's length, and 1 for a miss."""
    shares = []
    for trained, trials in attacked:
        model, settings = change(trained, DEFAULTS)
        shares += [share for _, share in delays(model, trials, settings)]
    found = sum(share is not None for share in shares) / len(shares)
    return f"{found:.1%}", f"{np.mean([1 if share is None else share for share in shares]):.3f}"
