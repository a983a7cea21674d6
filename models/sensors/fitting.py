"""Fitting of ACUDL to normal samples."""

from collections.abc import Callable

import torch
from torch import Tensor

from models.progress import Progress
from models.sensors.network import Acudl

BANK = 512
BATCH = 256
EPOCHS = 20
FEWEST_STEPS, MOST_STEPS = 100, 600
MIXTURE_SAMPLES = 8_192


def fit_acudl(
    samples: Tensor, progress: Progress, build: Callable[[Tensor], Acudl] = Acudl
) -> Acudl:
    banked = torch.randperm(len(samples))[:BANK]
    network = build(samples[banked])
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
