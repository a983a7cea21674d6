"""Two real PLC logs: trained on the first 70% of each, and scored on the rest."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agent.detection.events.stream import EventStream
from agent.detection.layout import Layout, TagKind
from agent.detection.model import Model
from agent.model_file import load_model
from agent.recordings.reader import read_csv
from agent.scans import Block, Flags
from benchmarks.command import agent, score
from benchmarks.injection import ATTACKS, EACH, injected
from benchmarks.table import Setup, Table
from benchmarks.trials import Trial, missed

LOGS = ("Conv_Log0.csv", "log1.csv")
TRAINING_SHARE = 0.7
SEEDS = 3
GRAM = 3
SCANS_IN_AN_ALERT = 100  # for the n-gram, which has no alerts of its own


class Log(NamedTuple):
    model: Model
    early: Block
    late: Block
    in_alarm: Flags
    trials: list[Trial]


def learn(log: Path, work: Path, seed: int) -> Log:
    early, late, path = work / "early.csv", work / "late.csv", work / "model"
    header, *lines = log.read_text().splitlines(keepends=True)
    cut = int(TRAINING_SHARE * len(lines))
    early.write_text("".join([header, *lines[:cut]]))
    late.write_text("".join([header, *lines[cut:]]))
    agent("train", early, "--out", path, "--seed", seed)
    model, scans = load_model(path), read_csv(late)
    alarms = np.array([row["alarm"] == "1" for row in score(path, late)])
    in_alarm = alarms[np.unique(scans.times, return_inverse=True)[1]]
    trials = list(injected(model.layout, scans, in_alarm))
    return Log(model, read_csv(early), scans, in_alarm, trials)


def tables(setup: Setup) -> Iterator[Table]:
    header = ("Log", "Detector", "False alerts", "Attacks found", *ATTACKS)
    yield Table("Real PLC logs", header, _rows(setup))


def _rows(setup: Setup) -> Iterator[list[object]]:
    for name in LOGS:
        for seed in range(setup.seeds or SEEDS):
            log = learn(setup.data / "plc-logs" / name, setup.work, seed)
            opened = (np.diff(log.in_alarm.astype(int), prepend=0) > 0).sum()
            yield [name, f"Agent, seed {seed}", opened, *_found(log, missed(log.model, log.trials))]
        yield [name, f"Unseen {GRAM}-grams", *_by_grams(log)]


def _found(log: Log, misses: list[str]) -> list[str]:
    tried, lost = {trial.attacks[0].name for trial in log.trials}, Counter(misses)
    kinds = [f"{EACH - lost[name]} of {EACH}" if name in tried else "" for name in ATTACKS]
    return [f"{1 - len(misses) / len(log.trials):.1%}", *kinds]


def _by_grams(log: Log) -> list[object]:
    known = {gram for _, gram in _grams(log.model.layout, log.early)}

    def strange(scans: Block) -> list[int]:
        return [row for row, gram in _grams(log.model.layout, scans) if gram not in known]

    opened = (np.diff(strange(log.late), prepend=-np.inf) > SCANS_IN_AN_ALERT).sum()
    misses = [
        attack.name
        for scans, (attack,) in log.trials
        if not (scans.times[strange(scans)] >= attack.start).any()
    ]
    return [opened, *_found(log, misses)]


def _grams(layout: Layout, scans: Block) -> Iterator[tuple[int, object]]:
    bursts = EventStream(layout, [layout.names(TagKind.DISCRETE)]).feed(scans)
    events = [(burst.row, event) for burst in bursts for event in burst.events]
    for end in range(GRAM, len(events) + 1):
        yield events[end - 1][0], tuple(event for _, event in events[end - GRAM : end])
