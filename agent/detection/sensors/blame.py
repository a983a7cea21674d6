"""Which tags an anomalous scan is put down to, and in what words."""

from collections.abc import Sequence

import numpy as np

from agent.detection.sensors.repeats import Runs
from agent.detection.verdicts import Finding
from agent.scans import Floats

TAGS_BLAMED = 5
BLAMED_FROM = 0.5  # of the strongest tag's suspicion
REPEATS_WEIGH = 4  # a false value puts its neighbours off too, but only the culprit repeats itself
OFF, FROZEN, REPLAYED = range(3)


def blame(
    tags: Sequence[str], values: Floats, error: Floats, off: Floats, repeats: Floats, runs: Runs
) -> tuple[Finding, ...]:
    """For one scan. `off`, and both rows of `repeats`, are in units of their limits."""
    suspicion = np.vstack((off, np.where(repeats > 1, REPEATS_WEIGH * repeats, repeats)))
    strongest = suspicion.max(axis=0)
    findings = []
    for column in np.argsort(-strongest)[:TAGS_BLAMED].tolist():
        tag, value = tags[column], float(values[column])
        if strongest[column] < BLAMED_FROM * strongest.max() or np.isnan(value):
            continue
        expected = value - float(error[column])
        details = {"tag": tag, "observed": value, "expected": expected}
        sign = suspicion[:, column].argmax()
        if sign == FROZEN:
            details["frozen_for"] = scans = int(runs.still[column])
            text = f"{tag} is frozen at {value:.6g}, for {scans} scans"
        elif sign == REPLAYED:
            details["replayed_from"] = scans = int(runs.lag[column])
            text = f"{tag} repeats its own values of {scans} scans earlier"
        else:
            text = f"{tag} read {_rounded(value, expected)}, expected {_rounded(expected, value)}"
        findings.append(Finding(tag, float(strongest[column]), (tag,), text, details))
    return tuple(findings)


def _rounded(value: float, other: float) -> str:
    """With as many decimals as show two digits of the difference from the other value."""
    decimals = 1 - int(np.floor(np.log10(abs(value - other) or 1)))
    return f"{round(value, max(decimals, 0)) + 0:.10g}"
