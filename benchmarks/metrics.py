"""How the plant data sets are marked. Every point counts by itself: an alarm gets no credit for
the rest of its attack."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agent.scans import Flags
from benchmarks.plant_data import PlantData, Task


class Alarms(NamedTuple):
    raised: Flags
    tags: Sequence[str] = ()  # for each row, where the detector names any


def cells(sets: PlantData, results: Sequence[list[Alarms]]) -> list[str]:
    """From a result for each of the sets' tasks."""
    (on_batadal,), on_tep, *on_skab = results
    skab_f1, _, skab_false = pooled(sets.skab, on_skab)
    _, tep_detected, tep_false = pooled([sets.tep], [on_tep])
    shares = [f"{share:.1%}" for share in (skab_false, tep_detected, tep_false)]
    return [*batadal_cells(sets.batadal, sets.attacks, on_batadal), f"{skab_f1:.3f}", *shares]


def pooled(tasks: Sequence[Task], results: Sequence[list[Alarms]]) -> tuple[float, float, float]:
    """F1, the share of anomalous points in alarm, and that of normal ones."""
    tests = [test for task in tasks for test in task.tests]
    pairs = zip(tests, (alarms for result in results for alarms in result), strict=True)
    raised = np.concatenate([alarms.raised[test.counted_from :] for test, alarms in pairs])
    labels = np.concatenate([test.labels[test.counted_from :] for test in tests])
    f1 = 2 * (raised & labels).sum() / (raised.sum() + labels.sum())
    return f1, raised[labels].mean(), raised[~labels].mean()


def batadal_cells(task: Task, attacks: list[tuple[Flags, list[str]]], alarms: Alarms) -> list[str]:
    f1, detected, false = pooled([task], [[alarms]])
    delays, blamed = [], 0
    for hours, components in attacks:
        raised = alarms.raised[hours]
        delays.append(raised.argmax() / len(raised) if raised.any() else 1)
        if alarms.tags and raised.any():
            top = alarms.tags[np.flatnonzero(hours & alarms.raised)[-1]].split("|")[:3]
            blamed += any(tag in components or tag[2:] in components for tag in top)
    s = (1 - np.mean(delays) + (detected + 1 - false) / 2) / 2
    opened = np.diff(alarms.raised.astype(int), prepend=0) > 0
    false_alerts = (opened & ~task.tests[0].labels).sum()
    return [f"{s:.3f}", f"{f1:.3f}", str(false_alerts), f"{blamed} of 7" if alarms.tags else ""]
