from collections.abc import Sequence

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from agent.detection.model import Layout, SensorLimits, SensorModel
from agent.detection.runtime import Network
from agent.detection.sensors.features import FeatureStream, InputStream
from agent.detection.settings import Settings
from agent.scans import Block, Floats
from models.export import quantise, to_onnx
from models.progress import Progress
from models.sensors.baseline import RARE, RARE_SIGMAS, dithered, fit_baseline, fit_spread
from models.sensors.network import Acudl
from models.split import Split, TooLittleData, Trained

LEAST_SCANS = 200
SCANS_PER_REGRESSOR = 4
BANK = 512
BATCH = 256
EPOCHS = 20
FEWEST_STEPS, MOST_STEPS = 100, 600
MIXTURE_SAMPLES = 8_192
MARGIN = 1.5  # from what normal data rarely reaches to the limit


def train_sensors(layout: Layout, split: Split, progress: Progress) -> Trained[SensorModel]:
    fitting = _regressors(layout, split.fitting)
    everything = (
        np.concatenate((fitting, _regressors(layout, split.held_out)))
        if split.held_out
        else fitting
    )
    needed = max(LEAST_SCANS, SCANS_PER_REGRESSOR * fitting.shape[1])
    if len(everything) < needed:
        raise TooLittleData(
            f"there are {len(everything)} scans with every value good, and it needs {needed}"
        )
    if min(len(fitting), len(everything) - len(fitting)) < needed / 10:
        raise TooLittleData("it needs good scans both early and late in the recording")

    baseline = fit_spread(fit_baseline(fitting, len(layout.sensors)), everything)
    features = FeatureStream(baseline).feed(dithered(everything, like=fitting))
    samples = features.network_input()
    network = fit_acudl(torch.from_numpy(samples[: len(fitting)]), progress)
    float_graph = to_onnx(network, torch.from_numpy(samples[:1]))
    graph = quantise(float_graph)

    later = samples[len(fitting) :]
    batches = np.array_split(later, 1 + len(later) // MIXTURE_SAMPLES)
    energy = np.concatenate(list(map(Network(graph), batches)), dtype=np.float64)
    usual_energy = float(np.median(energy))
    evidence = np.abs(features.evidence[len(fitting) :]).max(axis=1)
    limits = SensorLimits(
        usual_energy=usual_energy,
        # The floors keep a short or dead-still held-out stretch from setting a hair trigger.
        energy_span=MARGIN**2 * max(_rarely_held(energy) - usual_energy, RARE_SIGMAS**2),
        evidence=MARGIN * max(_rarely_held(evidence), RARE_SIGMAS),
    )
    account = f"learnt from {len(everything)} scans of {len(layout.sensors)} tags"
    return Trained(SensorModel(graph, limits, baseline), float_graph, account)


def fit_acudl(samples: Tensor, progress: Progress) -> Acudl:
    banked = torch.randperm(len(samples))[:BANK]
    network = Acudl(samples[banked])
    optimiser = torch.optim.Adam(network.parameters(), 3e-3)
    steps = min(max(EPOCHS * len(samples) // BATCH, FEWEST_STEPS), MOST_STEPS)
    for _ in progress(range(steps), "Learning sensors"):
        rows = torch.randint(len(samples), (BATCH,))
        optimiser.zero_grad()
        torch.autograd.backward(network.loss(samples[rows], rows[:, None] == banked))
        optimiser.step()
    # One last pass leaves the mixture fitted to many samples, not to the last batch.
    with torch.no_grad():
        rows = torch.randperm(len(samples))[:MIXTURE_SAMPLES]
        network.eval().loss(samples[rows], rows[:, None] == banked)
    return network


def _regressors(layout: Layout, runs: Sequence[Block]) -> Floats:
    return np.concatenate([InputStream(layout).feed(run).regressors for run in runs])


def _rarely_held(scores: Floats) -> float:
    """A level that the scores rarely stay above for as long as an alert takes to open."""
    held = sliding_window_view(scores, Settings.sensor_on_delay).min(axis=1)
    return float(np.quantile(held, RARE))
