"""Detection on BATADAL, SKAB and Tennessee Eastman, beside standard detectors.

Every point counts by itself: an alarm gets no credit for the rest of its attack.

python -m benchmarks.plants DATA [SEEDS]
"""

import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from agent.recordings.reader import read_csv
from agent.scans import Flags, Floats
from benchmarks import plant_data
from benchmarks.baselines import BASELINES, Scorer
from benchmarks.command import agent, score
from benchmarks.plant_data import Task
from models.layout import infer_layout
from models.split import Split

BASELINE_QUANTILE = 0.99  # of the held-out scores


class Alarms(NamedTuple):
    raised: Flags
    tags: Sequence[str] = ()  # for each row, where the detector names any


Detector = Callable[[Task], list[Alarms]]


def ours(seed: int, task: Task) -> list[Alarms]:
    with TemporaryDirectory() as folder:
        model = Path(folder, "model")
        agent("train", *task.training, "--out", model, "--seed", seed)
        scored = [score(model, test.path) for test in task.tests]
    return [
        Alarms(np.array([row["alarm"] == "1" for row in rows]), [row["tags"] for row in rows])
        for rows in scored
    ]


def baseline(fit: Callable[[Floats], Scorer], task: Task) -> list[Alarms]:
    """On the same tags and the same split as the agent."""
    runs = [read_csv(path) for path in task.training]
    tags, split = infer_layout(runs, ())[0].names(), Split.of(runs)
    fitting, held_out = (
        np.vstack([run.columns(tags) for run in part]) for part in (split.fitting, split.held_out)
    )
    centre, spread = fitting.mean(axis=0), fitting.std(axis=0)
    spread[spread == 0] = 1
    scorer = fit((fitting - centre) / spread)
    limit = np.quantile(scorer((held_out - centre) / spread), BASELINE_QUANTILE)
    tests = (read_csv(test.path).columns(tags) for test in task.tests)
    return [Alarms(scorer((rows - centre) / spread) > limit) for rows in tests]


def always(task: Task) -> list[Alarms]:
    return [Alarms(np.ones(len(test.labels), bool)) for test in task.tests]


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


def main(data: Path, seeds: int, work: Path) -> None:
    batadal, attacks = plant_data.batadal(data)
    skab, tep = plant_data.skab(data, work), plant_data.tennessee_eastman(data, work)
    detectors: dict[str, Detector] = {f"Agent, seed {s}": partial(ours, s) for s in range(seeds)}
    detectors |= {name: partial(baseline, fit) for name, fit in BASELINES.items()}
    detectors["Always alarm"] = always
    print(
        "| Detector | BATADAL S | F1 | False alerts | Right tag | SKAB F1 | False alarms "
        "| TEP detected | False alarms |\n" + "|---" * 9 + "|"
    )
    with ThreadPoolExecutor(2) as pool:
        for name, detector in detectors.items():
            (on_batadal,), on_tep, *on_skab = pool.map(detector, [batadal, tep, *skab])
            skab_f1, _, skab_false = pooled(skab, on_skab)
            _, tep_detected, tep_false = pooled([tep], [on_tep])
            cells = [name, *batadal_cells(batadal, attacks, on_batadal), f"{skab_f1:.3f}"]
            cells += [f"{share:.1%}" for share in (skab_false, tep_detected, tep_false)]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 3, Path(temporary))
