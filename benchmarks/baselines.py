"""Standard detectors to compare with. Each is fitted to standardised normal rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pyod.models.iforest import IForest
from pyod.models.knn import KNN

from agent.scans import Floats

EXPLAINED_VARIANCE = 0.9
RIDGE = 0.01

Scorer = Callable[[Floats], Floats]


def pca_t2(normal: Floats) -> Scorer:
    axes, variances, kept = _principal_axes(normal)
    return lambda rows: ((rows @ axes[:, :kept]) ** 2 / variances[:kept]).sum(axis=1)


def pca_q(normal: Floats) -> Scorer:
    axes, _, kept = _principal_axes(normal)
    return lambda rows: ((rows @ axes[:, kept:]) ** 2).sum(axis=1)


def lagged_mahalanobis(normal: Floats) -> Scorer:
    def lagged(rows: Floats) -> Floats:
        return np.hstack((rows, np.vstack((rows[:1], rows[:-1]))))

    precision = np.linalg.inv(np.cov(lagged(normal).T) + RIDGE * np.eye(2 * normal.shape[1]))
    return lambda rows: (lagged(rows) @ precision * lagged(rows)).sum(axis=1)


def _pyod(make: Callable[[], Any]) -> Callable[[Floats], Scorer]:
    return lambda normal: make().fit(normal).decision_function


def _principal_axes(normal: Floats) -> tuple[Floats, Floats, int]:
    variances, axes = np.linalg.eigh(np.cov(normal.T))
    variances, axes = variances[::-1], axes[:, ::-1]
    kept = 1 + int(np.searchsorted(variances.cumsum() / variances.sum(), EXPLAINED_VARIANCE))
    return axes, variances, kept


BASELINES = {
    "PCA T²": pca_t2,
    "PCA Q": pca_q,
    "Lagged Mahalanobis": lagged_mahalanobis,
    "PyOD kNN": _pyod(KNN),
    "PyOD isolation forest": _pyod(lambda: IForest(random_state=0)),
}
