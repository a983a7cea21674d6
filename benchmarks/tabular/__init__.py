"""ACUDL alone, as the int8 graph, on its paper's six sets and beside PyOD's detectors."""

from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from agent.scans import Floats
from benchmarks.table import Setup, Table
from benchmarks.tabular.data import Trial, data_sets
from benchmarks.tabular.detectors import ABLATIONS, BASELINES, Detector, acudl

SEEDS = 5
CONTAMINATIONS = (0.01, 0.05, 0.1)  # anomalies for each normal training row
METRICS = ("AUC", "Average precision", "F1")


def tables(setup: Setup) -> Iterator[Table]:
    sets, seeds = data_sets(setup.data / "tabular"), range(setup.seeds or SEEDS)

    @cache
    def results(detector: Detector, contamination: float) -> Floats:
        """Gives [set, seed, metric]."""
        return np.array(
            [
                [_measure(detector, data.split(seed, contamination), seed) for seed in seeds]
                for data in sets.values()
            ]
        )

    def table(title: str, metric: str, runs: Mapping[str, tuple[Detector, float]]) -> Table:
        index = METRICS.index(metric)
        rows = ([name, *_cells(results(*run)[..., index])] for name, run in runs.items())
        return Table(title, ["Detector", *sets, "Mean"], rows)

    compared = {name: (each, 0.0) for name, each in {"ACUDL": acudl, **BASELINES}.items()}
    for metric in METRICS:
        yield table(metric, metric, compared)
    ablations = {**ABLATIONS, "Both, adaptive graph": acudl}
    yield table("Ablation, AUC", "AUC", {name: (each, 0.0) for name, each in ablations.items()})
    contaminated = {
        f"{name}, {share:.0%}": (detector, share)
        for name, detector in (("ACUDL", acudl), ("kNN", BASELINES["kNN"]))
        for share in CONTAMINATIONS
    }
    yield table("Anomalies in the training data, AUC", "AUC", contaminated)


def _measure(detector: Detector, trial: Trial, seed: int) -> tuple[float, float, float]:
    scores, anomalous = detector(trial.training, seed)(trial.test), trial.anomalous
    # With as many rows flagged as are anomalous, precision, recall and F1 are one number.
    f1 = anomalous[np.argsort(-scores)[: anomalous.sum()]].mean()
    return roc_auc_score(anomalous, scores), average_precision_score(anomalous, scores), f1


def _cells(values: Floats) -> list[str]:
    """From [set, seed]: each set's mean, then the mean of all and its spread over the seeds."""
    overall = f"{values.mean():.3f} ± {values.mean(axis=0).std():.3f}"
    return [*(f"{mean:.3f}" for mean in values.mean(axis=1)), overall]
