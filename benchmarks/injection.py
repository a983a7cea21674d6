"""Attacks written into a real log, at random places."""

import random
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from agent.detection.layout import Layout, Tag, TagKind
from agent.scans import Block, Flags, Floats
from benchmarks.trials import Trial
from simulators.simulation import Truth

EACH = 40
LEAD_IN, LENGTH, SETTLE = 300, 50, 20  # scans
CHANGES_HIDDEN = {TagKind.DISCRETE: 10, TagKind.ANALOG: 30}
BIAS = 0.2  # of the tag's range

Falsified = Floats | None
"""The values that stand in for the first of the true ones; None if the attack has no chance."""


def _forced(tag: Tag, values: Floats, span: float, rng: random.Random) -> Falsified:
    others = [state for state in tag.states if state != abs(values[0])]
    return np.full(LENGTH, rng.choice(others) if others else 1 - abs(values[0]))


def _held(tag: Tag, values: Floats, span: float, rng: random.Random) -> Falsified:
    changes, hidden = np.flatnonzero(np.diff(values)) + 1, CHANGES_HIDDEN[tag.kind]
    return np.full(changes[hidden], values[0]) if len(changes) > hidden else None


def _chattering(tag: Tag, values: Floats, span: float, rng: random.Random) -> Falsified:
    return np.resize(rng.sample(tag.states, 2), LENGTH)


def _biased(tag: Tag, values: Floats, span: float, rng: random.Random) -> Falsified:
    return values[:LENGTH] + rng.choice((-BIAS, BIAS)) * span


ATTACKS: dict[str, tuple[TagKind, Callable[[Tag, Floats, float, random.Random], Falsified]]] = {
    "Forced": (TagKind.DISCRETE, _forced),
    "Stuck": (TagKind.DISCRETE, _held),
    "Chattering": (TagKind.DISCRETE, _chattering),
    "Constant moved": (TagKind.CONSTANT, _forced),
    "Biased": (TagKind.ANALOG, _biased),
    "Frozen": (TagKind.ANALOG, _held),
}


def injected(layout: Layout, scans: Block, in_alarm: Flags) -> Iterator[Trial]:
    """Only where the untouched log is in no alarm, so that none is credited to an attack."""
    rng = random.Random(0)
    for name, (kind, falsify) in ATTACKS.items():
        tags = [tag for tag in layout.tags if tag.kind is kind]
        made = 0
        while tags and made < EACH:
            tag, start = rng.choice(tags), rng.randrange(LEAD_IN, len(scans) - LENGTH)
            column = scans.tags.index(tag.name)
            true = scans.values[:, column]
            false = falsify(tag, true[start:], float(np.ptp(true)), rng)
            if false is None or in_alarm[start : (end := start + len(false) + SETTLE)].any():
                continue
            values = scans.values.copy()
            values[start : start + len(false), column] = false
            part = replace(scans, values=values).rows(start - LEAD_IN, end)
            yield Trial(part, [Truth(name, int(scans.times[start]), int(part.times[-1]))])
            made += 1
