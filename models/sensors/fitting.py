"""Fitting of ACUDL to normal samples."""

from collections.abc import Callable

import torch
from torch import Tensor

from models.optimiser import Optimiser
from models.progress import Progress
from models.sensors.network import Acudl

BANK = 512
BATCH = 256
EPOCHS = 20
FEWEST_STEPS, MOST_STEPS = 100, 600
LEARNING_RATE = 5e-3
MIXTURE_SAMPLES = 8_192
REFINEMENTS = 15


def fit_acudl(
    samples: Tensor, progress: Progress, build: Callable[[Tensor], Acudl] = Acudl
) -> Acudl:
    banked = torch.randperm(len(samples))[:BANK]
    network = build(samples[banked])
    optimiser = Optimiser(network)
    steps = min(max(EPOCHS * len(samples) // BATCH, FEWEST_STEPS), MOST_STEPS)
    for _ in progress(range(steps), "Learning sensors"):
        rows = torch.randint(len(samples), (BATCH,))
        optimiser.descend(network.loss(samples[rows], rows[:, None] == banked), LEARNING_RATE)
    rows = torch.randperm(len(samples))[:MIXTURE_SAMPLES]
    _settle_mixture(network.eval(), samples[rows], rows[:, None] == banked)
    return network


@torch.no_grad()
def _settle_mixture(network: Acudl, samples: Tensor, own: Tensor) -> None:
    """Fit it to many samples, not to the last batch, starting from the estimation network."""
    features, error, _ = network.encode(samples, own)
    network.density.fit(features, error, network.membership(features, error))
    for _ in range(REFINEMENTS):
        network.density.refine(features, error)
