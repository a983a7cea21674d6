"""Which tags an anomalous scan is put down to, and in what words."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from agent.detection.verdicts import Finding
from agent.scans import Floats, Integers

TAGS_BLAMED = 5
BLAMED_FROM = 0.5  # of the strongest tag's suspicion
FROZEN, REPLAYED, JUMPED, OUTSIDE, OFF = range(5)
# A false value puts its neighbours off too, but only the culprit jumps or repeats itself.
CULPRIT_WEIGHS = 4


class Scene(NamedTuple):
    """One scan, with a column for each sensor."""

    values: Floats
    signs: Floats  # a row for each from FROZEN to OFF, in units of its limit
    error: Floats
    still: Integers
    lag: Integers
    origin: Floats
    seen: Floats


def blame(tags: Sequence[str], scene: Scene, threshold: float) -> tuple[Finding, ...]:
    suspicion = scene.signs.copy()
    suspicion[:OFF] *= suspicion[:OFF] > threshold
    suspicion[:OUTSIDE] *= CULPRIT_WEIGHS
    suspicion[OUTSIDE] = np.minimum(suspicion[OUTSIDE], threshold)  # often a mere consequence
    strongest = suspicion.max(axis=0)
    findings = []
    for column in np.argsort(-strongest)[:TAGS_BLAMED].tolist():
        tag, value = tags[column], float(scene.values[column])
        if strongest[column] >= BLAMED_FROM * strongest.max() and not np.isnan(value):
            sign = int(suspicion[:, column].argmax())
            text, details = _account(sign, scene, column)
            subject = f"{tag} repeats" if sign in (FROZEN, REPLAYED) else tag
            details = {"tag": tag, "observed": value} | details
            strength = float(strongest[column])
            measures = None if sign == REPLAYED else tag
            findings.append(Finding(subject, (tag,), f"{tag} {text}", details, strength, measures))
    return tuple(findings)


def _account(sign: int, scene: Scene, column: int) -> tuple[str, dict[str, Any]]:
    value = float(scene.values[column])
    expected = value - float(scene.error[column])
    if sign == FROZEN:
        scans = int(scene.still[column])
        text = f"has been frozen for {scans} scans at {value:.6g}"
        return text, {"expected": expected, "frozen_for": scans}
    if sign == REPLAYED:
        scans = int(scene.lag[column])
        text = f"repeats its own values of {scans} scans earlier"
        return text, {"expected": expected, "replayed_from": scans}
    if sign == JUMPED:
        origin = float(scene.origin[column])
        text = f"jumped from {_rounded(origin, value)} to {_rounded(value, origin)}"
        return text, {"expected": origin}
    if sign == OUTSIDE:
        bound = float(np.clip(value, *scene.seen[:, column]))
        side = "at most" if value > bound else "at least"
        text = f"read {_rounded(value, bound)}, expected {side} {_rounded(bound, value)}"
        return text, {"expected": bound, "is_bound": True}
    text = f"read {_rounded(value, expected)}, expected {_rounded(expected, value)}"
    return text, {"expected": expected}


def _rounded(value: float, other: float) -> str:
    """With as many decimals as show two digits of the difference from the other value."""
    decimals = 1 - int(np.floor(np.log10(abs(value - other) or 1)))
    return f"{round(value, max(decimals, 0)) + 0:.10g}"
