"""The six sets of the ACUDL paper, and their split. Rows are independent samples."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.io import loadmat

from agent.scans import Flags, Floats


class Trial(NamedTuple):
    training: Floats
    test: Floats
    anomalous: Flags  # for each test row


class DataSet(NamedTuple):
    rows: Floats
    anomalous: Flags

    def split(self, seed: int, contamination: float = 0) -> Trial:
        """Half the normal rows to train on, and the rest with all anomalies to test on.

        Contamination moves that many anomalies for each normal row from the test into training.
        """
        rng = np.random.default_rng(seed)
        normal = rng.permutation(np.flatnonzero(~self.anomalous))[: (~self.anomalous).sum() // 2]
        anomalies = rng.permutation(np.flatnonzero(self.anomalous))
        training = np.concatenate((normal, anomalies[: math.ceil(contamination * len(normal))]))
        test = np.setdiff1d(np.arange(len(self.rows)), training)
        return _standardised(self.rows[training], self.rows[test], self.anomalous[test])


def data_sets(folder: Path) -> dict[str, DataSet]:
    arrhythmia, satellite = loadmat(folder / "arrhythmia.mat"), loadmat(folder / "satellite.mat")
    heartbeats = np.load(folder / "ECG5000_TEST.npy")
    images = np.load(folder / "CIFAR10_0.npz")
    grid = np.loadtxt(folder / "Data_for_UCI_named.csv", delimiter=";", skiprows=1)
    freezers = np.loadtxt(folder / "FreezerRegularTrain_TRAIN.tsv")
    found = {
        "Arrhythmia": (arrhythmia["X"], arrhythmia["y"] == 1),
        "ECG5000": (heartbeats[:, 1:], heartbeats[:, 0] != 1),
        "Satellite": (satellite["X"], satellite["y"] == 1),
        "CIFAR-10": (images["X"], images["y"] == 1),
        "Grid": (grid[:, :-1], grid[:, -1] > 0),
        "Freezers": (freezers[:, 1:], freezers[:, 0] != 1),
    }
    return {name: DataSet(x.astype(np.float64), y.ravel()) for name, (x, y) in found.items()}


def _standardised(training: Floats, test: Floats, anomalous: Flags) -> Trial:
    centre, spread = training.mean(axis=0), training.std(axis=0)
    spread[spread == 0] = 1
    return Trial((training - centre) / spread, (test - centre) / spread, anomalous)
