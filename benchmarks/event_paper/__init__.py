"""The event paper's experiments on its published data, for the product and for baselines."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
from torch import nn

from benchmarks.event_paper.baselines import NGram, Recurrent
from benchmarks.event_paper.exam import WINDOW, Exam
from benchmarks.event_paper.product import Product
from benchmarks.paper import TAMPERED, published_attacks, published_run
from benchmarks.table import Setup, Table

SEEDS = 3
TEST_EVENTS = 8_000
THRESHOLD = 0.01
THRESHOLDS = (0.0001, 0.001, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2)
N_GRAMS = (3, 5, 7, 9)
DETECTION = ("Attacks found", "At the first tampered event", "Normal events flagged", "Log-loss")


def tables(setup: Setup) -> Iterator[Table]:
    run, attacks = published_run(setup.data / "pdes"), published_attacks(setup.data / "pdes")
    training, seeds = run[:-TEST_EVENTS], range(setup.seeds or SEEDS)
    examine = partial(Exam, training=training, test=run[-TEST_EVENTS:], attacks=attacks)

    ours = [examine(Product(training, seed, setup.work)) for seed in seeds]
    yield Table(
        f"{len(attacks):,} attacks and {TEST_EVENTS:,} normal events, at {THRESHOLD:.0%}",
        ("Training seed", *DETECTION),
        ([seed, *_detection([exam])] for seed, exam in enumerate(ours)),
    )
    exams = {"Agent": ours}
    for cell in (nn.GRU, nn.LSTM):
        exams[f"{cell.__name__} alone"] = [examine(Recurrent(cell, training, s)) for s in seeds]
    exams |= {f"{n}-gram": [examine(NGram(n, training))] for n in N_GRAMS}
    yield _comparison(exams)
    yield _prefixes(ours)
    yield _thresholds(ours)


def _comparison(exams: Mapping[str, Sequence[Exam]]) -> Table:
    def f1(seeds: Sequence[Exam], copied: int) -> str:
        macro, weighted = np.mean([exam.f1(copied) for exam in seeds], axis=0)
        return f"{macro:.3f}, {weighted:.3f}"

    return Table(
        "Beside baselines, with macro and weighted F1 (the paper's Table 1)",
        ("Model", "F1, next event", "F1, 7 of 8 copied", *DETECTION),
        ([name, f1(e, 0), f1(e, WINDOW - 1), *_detection(e)] for name, e in exams.items()),
    )


def _detection(exams: Sequence[Exam]) -> list[str]:
    counts = np.mean([exam.detection(THRESHOLD) for exam in exams], axis=0)
    log_loss = np.mean([exam.log_loss() for exam in exams])
    return [*(f"{round(count, 1):,g}" for count in counts), f"{log_loss:.4f}"]


def _prefixes(exams: Sequence[Exam]) -> Table:
    def row(prefix: str) -> list[object]:
        seen = [a.tampered for exam in exams for a in exam.attacks if a.prefix == prefix]
        odds = [f"{np.median(seen):.1e}", f"{max(seen):.1e}"] if seen else ["", ""]
        return [f"`{prefix}`", len(seen) // len(exams), *odds]

    return Table(
        "Probability of the first tampered event (the paper's Table 2)",
        ("Prefix", "Attacks", "Median", "Highest"),
        map(row, TAMPERED),
    )


def _thresholds(exams: Sequence[Exam]) -> Table:
    def row(threshold: float) -> list[str]:
        found, located, flagged = np.mean([exam.detection(threshold) for exam in exams], axis=0)
        attacks = len(exams[0].attacks)
        shares = (1 - flagged / TEST_EVENTS, found / attacks, located / attacks)
        return [f"{100 * threshold:g}%", *(f"{share:.2%}" for share in shares)]

    return Table(
        "Accuracy against the threshold (the paper's Figures 12 and 13)",
        ("Threshold", "Normal events passed", *DETECTION[:2]),
        map(row, THRESHOLDS),
    )
