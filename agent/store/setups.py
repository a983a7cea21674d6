"""What an area's verdicts came from, in enough detail to explain them and to score again."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from sqlite_utils import Database

from agent.detection.labels import Label
from agent.detection.model import Model
from agent.detection.settings import Settings


class Setup(NamedTuple):
    area: str
    model: str
    model_sha256: str
    interval: int
    settings: str  # as JSON, with each threshold as it results from the model and the config
    given: str  # as JSON: the config's own settings and labels

    def as_given(self) -> tuple[Settings, dict[str, Label]]:
        keys, labels = json.loads(self.given)
        return Settings(**keys | {"muted": frozenset(keys["muted"])}), {
            tag: Label(units, {int(state): name for state, name in states.items()})
            for tag, (units, states) in labels.items()
        }


_COLUMNS = ", ".join(Setup._fields)


def make_setup(
    area: str,
    path: Path,
    model: Model,
    interval: int,
    settings: Settings,
    labels: Mapping[str, Label],
) -> Setup:
    keys = asdict(settings) | {"muted": sorted(settings.muted)}
    machines = model.events.limits.machines if model.events else ()
    in_force = keys | {
        "sensor_threshold": settings.sensor_limit(),
        "event_tolerance": settings.lenience,
        "event_threshold": {
            tag: settings.event_limit(machine.threshold)
            for machine in machines
            for tag in machine.tags
        },
    }
    given = json.dumps([keys, {tag: label for tag, label in labels.items() if any(label)}])
    return Setup(area, str(path.absolute()), model.digest, interval, json.dumps(in_force), given)


def use_setup(db: Database, setup: Setup) -> int:
    """Returns its id."""
    number = int(db.table("setups").lookup(setup._asdict()))
    db.execute("UPDATE setups SET used = (SELECT max(used) + 1 FROM setups) WHERE id = ?", [number])
    return number


def setup_of(db: Database, alert: int) -> Setup | None:
    query = f"SELECT {_COLUMNS} FROM setups WHERE id = (SELECT setup FROM alerts WHERE id = ?)"
    return next(map(Setup._make, db.execute(query, [alert])), None)


def last_setups(db: Database) -> dict[str, Setup]:
    """By area."""
    rows = db.execute(f"SELECT {_COLUMNS} FROM setups ORDER BY used")
    return {setup.area: setup for setup in map(Setup._make, rows)}
