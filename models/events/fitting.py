"""Fitting of the event network."""

import copy
import math

import torch
from torch import Tensor

from models.events.examples import forget_some
from models.events.network import EventNetwork, focal_loss, unfocus
from models.optimiser import Optimiser
from models.progress import Progress

BATCH = 128
EPOCHS = 16
FEWEST_STEPS, MOST_STEPS = 40, 3_000
PEAK_RATE, WARM_UP = 8e-3, 0.1
CHECKS = 8
MOST_CHECKED = 8_000
SHORT_CONTEXTS = 0.2
TEMPERATURES = [step / 20 for step in range(16, 41)]


def fit_network(
    kinds: int, rows: Tensor, held_out: Tensor, weight: float, progress: Progress
) -> EventNetwork:
    """The network as it was when it did best on the held-out rows. A row counts for `weight`."""
    network = EventNetwork(kinds)
    if not len(rows):
        return network
    checked = (held_out if len(held_out) else rows)[-MOST_CHECKED:]
    steps = min(max(int(EPOCHS * weight * len(rows)) // BATCH, FEWEST_STEPS), MOST_STEPS)
    optimiser = Optimiser(network, weight_decay=0.1)
    candidates = []
    for step in progress(range(steps), "Learning events"):
        batch = rows[torch.randint(len(rows), (BATCH,))]
        logits = network.logits(forget_some(batch[:, :-1], SHORT_CONTEXTS))
        optimiser.descend(focal_loss(logits, batch[:, -1] - 1), _rate((step + 1) / steps), 1.0)
        if (steps - 1 - step) % (steps // CHECKS) == 0:
            candidate = copy.deepcopy(network).eval()
            candidates.append((_set_temperature(candidate, checked), candidate))
    return min(candidates, key=lambda candidate: candidate[0])[1]


def _rate(done: float) -> float:
    return PEAK_RATE * min(done / WARM_UP, (1 + math.cos(math.pi * done)) / 2)


@torch.no_grad()
def _set_temperature(network: EventNetwork, rows: Tensor) -> float:
    """Returns the log-loss on the rows."""
    logits = unfocus(network.logits(rows[:, :-1]))
    loss, temperature = min(
        (float(torch.nn.functional.cross_entropy(logits / t, rows[:, -1] - 1)), t)
        for t in TEMPERATURES
    )
    network.temperature.fill_(temperature)
    return loss
