"""ACUDL: an MLP encoder and a graph-attention encoder, a decoder, and a Gaussian mixture."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from models.sensors.graph import AdaptiveGraph, Edges
from models.sensors.mixture import Mixture

HIDDEN, LATENT, COMPONENTS = 64, 16, 8
# λ1 to λ3. More weight on the energy squeezes the latent features together, anomalies and all.
ENERGY_WEIGHT, GRAPH_WEIGHT, LATENT_WEIGHT = 0.01, 0.1, 1e-3


class Encoded(NamedTuple):
    features: Tensor  # the cosine distance to the reconstruction, and the fused latent features
    error: Tensor  # the Euclidean distance to the reconstruction
    graph_error: Tensor


class Acudl(nn.Module):
    """From a sample to its energy. Its neighbours come from a bank of normal samples."""

    bank: Tensor

    def __init__(self, bank: Tensor) -> None:
        super().__init__()
        inputs = bank.shape[1]
        self.register_buffer("bank", bank)
        self.graph = AdaptiveGraph()
        self.encoder = _mlp(inputs, HIDDEN, LATENT)
        self.projection = nn.Linear(inputs, LATENT, bias=False)
        self.attend_from = nn.Linear(LATENT, 1, bias=False)
        self.attend_to = nn.Linear(LATENT, 1, bias=False)
        self.decoder = _mlp(LATENT, HIDDEN, inputs)
        self.estimator = _mlp(LATENT + 2, 16, COMPONENTS)
        self.density = Mixture(inputs)

    def forward(self, samples: Tensor) -> Tensor:
        features, error, _ = self.encode(samples)
        energy: Tensor = self.density(features, error)
        return energy

    def encode(self, samples: Tensor, own: Tensor | None = None) -> Encoded:
        """`own` marks, for each sample, its own place in the bank: it is no neighbour."""
        projected, projected_bank = self.projection(samples), self.projection(self.bank)
        edges = self.graph(samples, self.bank, projected, projected_bank, own)
        fused = self.fuse(self.encoder(samples), self._attend(projected, projected_bank, edges))
        rebuilt = self.decoder(fused)
        cosine = (samples * rebuilt).sum(dim=1, keepdim=True) / (
            _length(samples) * _length(rebuilt)
        )
        # The error is unbounded, so a sample far outside the training range cannot saturate.
        error = _length(samples - rebuilt)
        return Encoded(torch.cat((1 - cosine, fused), dim=1), error, edges.error)

    def fuse(self, original: Tensor, correlation: Tensor) -> Tensor:
        return original + correlation

    def membership(self, features: Tensor, error: Tensor) -> Tensor:
        return torch.softmax(self.estimator(torch.cat((features, error), dim=1)), dim=1)

    def loss(self, samples: Tensor, own: Tensor) -> Tensor:
        """Equation 16. Fits the mixture to the samples on the way."""
        features, error, graph_error = self.encode(samples, own)
        self.density.fit(features, error, self.membership(features, error))
        energy: Tensor = self.density(features, error)
        return (
            error.mean()
            + ENERGY_WEIGHT * energy.mean()
            + GRAPH_WEIGHT * graph_error
            + LATENT_WEIGHT * features.square().sum(dim=1).mean()
        )

    def _attend(self, projected: Tensor, projected_bank: Tensor, edges: Edges) -> Tensor:
        neighbours = projected_bank[edges.neighbours]
        scores = self.attend_from(projected)[:, None] + self.attend_to(neighbours)
        attention = torch.softmax(
            nn.functional.leaky_relu(scores, 0.2) + (edges.weights[..., None] + 1e-9).log(), dim=1
        )
        return (attention * neighbours).sum(dim=1)


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.Tanh(), nn.Linear(hidden, outputs))


def _length(rows: Tensor) -> Tensor:
    return (rows.square().sum(dim=1, keepdim=True) + 1e-6).sqrt()
