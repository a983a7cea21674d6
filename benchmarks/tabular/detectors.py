"""ACUDL, its ablations, and PyOD's detectors. Each is fitted to rows and gives a scorer."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from pyod.models.ecod import ECOD
from pyod.models.gmm import GMM
from pyod.models.iforest import IForest
from pyod.models.knn import KNN
from pyod.models.lof import LOF
from pyod.models.ocsvm import OCSVM
from torch import Tensor

from agent.detection.runtime import Network
from agent.scans import Floats
from benchmarks.baselines import Scorer
from models.export import quantise, to_onnx
from models.progress import silent
from models.sensors.fitting import fit_acudl
from models.sensors.graph import AdaptiveGraph
from models.sensors.network import Acudl

Detector = Callable[[Floats, int], Scorer]  # from the training rows and a seed


class OriginalOnly(Acudl):
    def fuse(self, original: Tensor, correlation: Tensor) -> Tensor:
        return original


class CorrelationOnly(Acudl):
    def fuse(self, original: Tensor, correlation: Tensor) -> Tensor:
        return correlation


class _FirstGraph(AdaptiveGraph):
    def adapt(self, first: Tensor, learnt: Tensor) -> Tensor:
        """ε stays 0, which leaves all the weight on G0."""
        return torch.zeros(())


class FixedGraph(Acudl):
    def __init__(self, bank: Tensor) -> None:
        super().__init__(bank)
        self.graph = _FirstGraph()


def acudl(training: Floats, seed: int, build: type[Acudl] = Acudl) -> Scorer:
    torch.manual_seed(seed)
    samples = torch.from_numpy(training).float()
    graph = Network(quantise(to_onnx(fit_acudl(samples, silent, build), samples[:1])))
    return lambda rows: graph(rows.astype(np.float32)).astype(np.float64)


def _pyod(make: Callable[[int], Any]) -> Detector:
    return lambda training, seed: make(seed).fit(training).decision_function


ABLATIONS: dict[str, Detector] = {
    "Original features only": partial(acudl, build=OriginalOnly),
    "Correlation features only": partial(acudl, build=CorrelationOnly),
    "Both, fixed graph": partial(acudl, build=FixedGraph),
}
BASELINES = {
    "kNN": _pyod(lambda _: KNN()),
    "Gaussian mixture": _pyod(lambda seed: GMM(8, reg_covar=0.05, random_state=seed)),
    "LOF": _pyod(lambda _: LOF()),
    "Isolation forest": _pyod(lambda seed: IForest(random_state=seed)),
    "One-class SVM": _pyod(lambda _: OCSVM()),
    "ECOD": _pyod(lambda _: ECOD()),
}
