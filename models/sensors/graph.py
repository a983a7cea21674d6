"""ACUDL's adaptive correlation graph, equations 2 to 6. docs/detectors.md gives the reading."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

FIRST_NEIGHBOURS = 8  # K0
MOST_NEIGHBOURS = 2 * FIRST_NEIGHBOURS


class Edges(NamedTuple):
    """For each sample: places in the bank, and their weights. A place may come twice."""

    neighbours: Tensor
    weights: Tensor
    error: Tensor  # E_g, while training


class AdaptiveGraph(nn.Module):
    """Blends each sample's nearest inputs, G0, with its nearest learnt features, GK."""

    def __init__(self) -> None:
        super().__init__()
        self.neighbours = FIRST_NEIGHBOURS  # K
        self.blend = 0.0  # ε
        self._degree = float(FIRST_NEIGHBOURS)

    def forward(
        self,
        samples: Tensor,
        bank: Tensor,
        projected: Tensor,
        projected_bank: Tensor,
        own: Tensor | None,
    ) -> Edges:
        first, first_weights = _nearest(samples, bank, FIRST_NEIGHBOURS, own)
        learnt, learnt_weights = _nearest(projected, projected_bank, self.neighbours, own)
        error = torch.zeros(())
        if self.training:
            empty = torch.zeros(len(samples), len(bank))
            error = self.adapt(
                empty.scatter(1, first, first_weights), empty.scatter(1, learnt, learnt_weights)
            )
        weights = ((1 - self.blend) * first_weights, self.blend * learnt_weights)
        return Edges(torch.cat((first, learnt), dim=1), torch.cat(weights, dim=1), error)

    def adapt(self, first: Tensor, learnt: Tensor) -> Tensor:
        """Update ε and K from the two graphs as matrices, and return the graph error."""
        in_first, in_learnt = first > 0, learnt > 0
        self.blend = 1 - float((in_first ^ in_learnt).sum() / (in_first | in_learnt).sum())
        graph = (1 - self.blend) * first + self.blend * learnt
        degree = float((1 / graph.detach().square().sum(dim=1)).mean())
        self.neighbours = min(max(round((degree + self._degree) / 2), 2), MOST_NEIGHBOURS)
        self._degree = degree
        return (graph - first).square().sum(dim=1).mean()


def _nearest(points: Tensor, bank: Tensor, count: int, own: Tensor | None) -> tuple[Tensor, Tensor]:
    """Each point's nearest places in the bank, and its affinities to them, which sum to 1."""
    # A point's own length is the same for all its candidates, so ranking can do without it.
    closeness = points @ (2 * bank).T - bank.square().sum(dim=1)
    if own is not None:
        closeness = closeness.masked_fill(own, -torch.inf)
    nearest, places = closeness.topk(count, dim=1)
    distances = (points.square().sum(dim=1, keepdim=True) - nearest).clamp(min=0) + 1e-3
    return places, torch.softmax(-distances / distances.mean(dim=1, keepdim=True), dim=1)
