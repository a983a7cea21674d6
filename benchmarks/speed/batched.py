"""What `agent score` is set against: a script that scores a CSV file in batches.

python -m benchmarks.speed.batched knn|eager NORMAL RECORDING
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from agent.scans import SCANS_AT_ONCE, Floats

BANK = 512


def knn(normal: Floats) -> Callable[[Floats], Any]:
    from pyod.models.knn import KNN

    score: Callable[[Floats], Any] = KNN().fit(normal).decision_function
    return score


def eager(normal: Floats) -> Callable[[Floats], Any]:
    """The sensors' network, at its real size. Training would not change what it costs."""
    import torch

    from models.sensors.network import Acudl

    def doubled(values: Floats) -> torch.Tensor:
        return torch.from_numpy(np.tile(values, 2)).float()

    torch.set_grad_enabled(False)
    network = Acudl(doubled(normal[:BANK]))
    network.loss(doubled(normal[:BANK]), torch.eye(BANK, dtype=torch.bool))  # fits its mixture
    network.eval()
    return lambda values: network(doubled(values)).numpy()


if __name__ == "__main__":
    normal, recording = (
        np.loadtxt(path, delimiter=",", skiprows=1)[:, 1:] for path in sys.argv[2:]
    )
    centre, scale = normal.mean(axis=0), normal.std(axis=0)
    score = {"knn": knn, "eager": eager}[sys.argv[1]]((normal - centre) / scale)
    for start in range(0, len(recording), SCANS_AT_ONCE):
        np.savetxt(sys.stdout, score((recording[start : start + SCANS_AT_ONCE] - centre) / scale))
