"""ACUDL: an MLP encoder and a graph-attention encoder, a decoder, and a Gaussian mixture."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from models.sensors.graph import AdaptiveGraph

COVARIANCE_FLOOR = 1e-2
ENERGY_WEIGHT, GRAPH_WEIGHT, LATENT_WEIGHT = 0.1, 0.1, 1e-3  # λ1 to λ3


class Encoded(NamedTuple):
    features: Tensor  # the reconstruction features and the fused latent ones
    error: Tensor
    graph_error: Tensor


class Acudl(nn.Module):
    """From a sample to its energy. Its neighbours come from a bank of normal samples."""

    bank: Tensor

    def __init__(self, bank: Tensor, hidden: int = 64, latent: int = 8, mixed: int = 4) -> None:
        super().__init__()
        inputs = bank.shape[1]
        self.register_buffer("bank", bank)
        self.graph = AdaptiveGraph()
        self.encoder = nn.Sequential(
            nn.Linear(inputs, hidden), nn.Tanh(), nn.Linear(hidden, latent)
        )
        self.projection = nn.Linear(inputs, latent, bias=False)
        self.attend_from = nn.Linear(latent, 1, bias=False)
        self.attend_to = nn.Linear(latent, 1, bias=False)
        self.decoder = nn.Sequential(
            nn.Linear(latent, hidden), nn.Tanh(), nn.Linear(hidden, inputs)
        )
        self.estimator = nn.Sequential(
            nn.Linear(latent + 2, 16), nn.Tanh(), nn.Linear(16, mixed), nn.Softmax(dim=1)
        )
        self.mixture = Mixture(mixed, latent + 2)

    def forward(self, samples: Tensor) -> Tensor:
        energy: Tensor = self.mixture(self.encode(samples).features)
        return energy

    def encode(self, samples: Tensor, own: Tensor | None = None) -> Encoded:
        """`own` marks, for each sample, its own place in the bank: it is no neighbour."""
        projected, projected_bank = self.projection(samples), self.projection(self.bank)
        edges = self.graph(samples, self.bank, projected, projected_bank, own)
        neighbours = projected_bank[edges.neighbours]
        scores = self.attend_from(projected)[:, None] + self.attend_to(neighbours)
        attention = torch.softmax(
            nn.functional.leaky_relu(scores, 0.2) + (edges.weights[..., None] + 1e-9).log(), dim=1
        )
        fused = self.fuse(self.encoder(samples), (attention * neighbours).sum(dim=1))
        rebuilt = self.decoder(fused)

        # The distance is unbounded, so a sample far outside the training range cannot saturate.
        distance = _length(samples - rebuilt)
        cosine = (samples * rebuilt).sum(dim=1, keepdim=True) / (
            _length(samples) * _length(rebuilt)
        )
        return Encoded(torch.cat((1 - cosine, distance, fused), dim=1), distance, edges.error)

    def fuse(self, original: Tensor, correlation: Tensor) -> Tensor:
        return original + correlation

    def loss(self, samples: Tensor, own: Tensor) -> Tensor:
        """Equation 16. Fits the mixture to the samples on the way."""
        features, error, graph_error = self.encode(samples, own)
        self.mixture.fit(features, self.estimator(features))
        energy: Tensor = self.mixture(features)
        return (
            error.mean()
            + ENERGY_WEIGHT * energy.mean()
            + GRAPH_WEIGHT * graph_error
            + LATENT_WEIGHT * features.square().sum(dim=1).mean()
        )


class Mixture(nn.Module):
    """Equations 13 to 15."""

    means: Tensor
    whitening: Tensor
    log_heights: Tensor

    def __init__(self, mixed: int, size: int) -> None:
        super().__init__()
        self.register_buffer("means", torch.zeros(mixed, 1, size))
        self.register_buffer("whitening", torch.zeros(mixed, size, size))
        self.register_buffer("log_heights", torch.zeros(mixed, 1))

    def fit(self, features: Tensor, membership: Tensor) -> None:
        size = features.shape[1]
        totals = membership.sum(dim=0) + 1e-6
        shares = (membership / totals).T[..., None]
        self.means = (shares * features).sum(dim=1, keepdim=True)
        centred = features - self.means
        covariance = (shares * centred).mT @ centred + COVARIANCE_FLOOR * torch.eye(size)
        root = torch.linalg.cholesky(covariance)
        self.whitening = torch.linalg.inv(root).mT
        log_volume = root.diagonal(dim1=1, dim2=2).log().sum(dim=1) + size / 2 * math.log(math.tau)
        self.log_heights = ((totals / len(features)).log() - log_volume)[:, None]

    def forward(self, features: Tensor) -> Tensor:
        distances = ((features - self.means) @ self.whitening).square().sum(dim=2)
        log_densities = self.log_heights - distances / 2
        peak = log_densities.max(dim=0).values
        return -peak - (log_densities - peak).exp().sum(dim=0).log()


def _length(rows: Tensor) -> Tensor:
    return (rows.square().sum(dim=1, keepdim=True) + 1e-6).sqrt()
