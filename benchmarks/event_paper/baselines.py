"""The paper's rivals, a GRU and an LSTM alone, and n-grams."""

from collections import defaultdict

import numpy as np
import torch
from torch import Tensor, nn

from agent.scans import Floats
from benchmarks.event_paper.predictors import Predictor, contexts, numbers
from benchmarks.paper import EVENTS

WIDTH, HIDDEN = 32, 64  # as in the product's network
BATCH, STEPS = 128, 2_000


class Recurrent(nn.Module, Predictor):
    """Sees as many events as the product's network. Cross-entropy keeps it calibrated."""

    def __init__(self, cell: type[nn.GRU | nn.LSTM], training: str, seed: int) -> None:
        super().__init__()
        torch.manual_seed(seed)
        self.embedding = nn.Embedding(len(EVENTS) + 1, WIDTH)
        self.cell = cell(WIDTH, HIDDEN)
        self.head = nn.Linear(HIDDEN, len(EVENTS))
        self._fit(torch.from_numpy(contexts(training)), torch.from_numpy(numbers(training)))

    def forward(self, before: Tensor) -> Tensor:
        states, _ = self.cell(self.embedding(before.T))
        logits: Tensor = self.head(states[-1])
        return logits

    def distributions(self, events: str) -> Floats:
        with torch.no_grad():
            logits = torch.cat(
                list(map(self, torch.split(torch.from_numpy(contexts(events)), BATCH)))
            )
        return logits.double().softmax(dim=1).numpy()

    def _fit(self, before: Tensor, came: Tensor) -> None:
        optimiser = torch.optim.AdamW(self.parameters(), weight_decay=0.1, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, STEPS, pct_start=0.1)
        for rows in torch.randint(len(came), (STEPS, BATCH)):
            optimiser.zero_grad()
            torch.autograd.backward(nn.functional.cross_entropy(self(before[rows]), came[rows]))
            optimiser.step()
            schedule.step()


class NGram(Predictor):
    """The counts after each context, smoothed towards the next shorter one's (Witten-Bell)."""

    def __init__(self, n: int, training: str) -> None:
        self._n = n
        self._counts: dict[str, Floats] = defaultdict(lambda: np.zeros(len(EVENTS)))
        for place, number in enumerate(numbers(training)):
            for context in self._suffixes(training, place):
                self._counts[context][number] += 1

    def distributions(self, events: str) -> Floats:
        return np.array([self._predict(events, place) for place in range(len(events))])

    def _predict(self, events: str, place: int) -> Floats:
        estimate = np.full(len(EVENTS), 1 / len(EVENTS))
        for context in filter(self._counts.__contains__, self._suffixes(events, place)):
            counts = self._counts[context]
            kinds = np.count_nonzero(counts)
            estimate = (counts + kinds * estimate) / (counts.sum() + kinds)
        return estimate

    def _suffixes(self, events: str, place: int) -> list[str]:
        return [events[place - length : place] for length in range(min(self._n, place + 1))]
