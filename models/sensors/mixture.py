"""ACUDL's Gaussian mixture and its energy, equations 13 to 15."""

import torch
from torch import Tensor, nn

COVARIANCE_FLOOR, FEW_SAMPLES = 1e-2, 3.0  # the floor rises where samples are few
RESIDUAL_FLOOR = 1.0  # of the variance of each input


class Mixture(nn.Module):
    """Each component is a Gaussian over the features, and a round one over the residual.

    The paper takes the residual's length as one more feature. It then counts for one input where
    it stands for all, and a sample that is rebuilt unusually well gets a high energy.
    """

    means: Tensor
    whitening: Tensor  # the components' matrices, stacked into one so that it is stored as int8
    log_heights: Tensor
    residual_variance: Tensor

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self._inputs = inputs
        for name in ("means", "whitening", "log_heights", "residual_variance"):
            self.register_buffer(name, torch.empty(0))

    def fit(self, features: Tensor, error: Tensor, membership: Tensor) -> None:
        totals = membership.sum(dim=0) + 1e-6
        shares = (membership / totals).T[..., None]
        self.means = (shares * features).sum(dim=1, keepdim=True)
        centred = features - self.means
        floor = (COVARIANCE_FLOOR + FEW_SAMPLES / len(features)) * torch.eye(features.shape[1])
        root = torch.linalg.cholesky((shares * centred).mT @ centred + floor)
        self.whitening = torch.linalg.inv(root).mT.flatten(0, 1)
        self.residual_variance = error.square().mean() / self._inputs + RESIDUAL_FLOOR
        log_volume = root.diagonal(dim1=1, dim2=2).log().sum(dim=1)
        self.log_heights = ((totals / len(features)).log() - log_volume)[:, None]

    def refine(self, features: Tensor, error: Tensor) -> None:
        """One step of expectation maximisation."""
        self.fit(features, error, self._log_densities(features).softmax(dim=0).T)

    def forward(self, features: Tensor, error: Tensor) -> Tensor:
        log_densities = self._log_densities(features)
        peak = log_densities.max(dim=0).values
        energy = -peak - (log_densities - peak).exp().sum(dim=0).log()
        return energy + error.square().sum(dim=1) / (2 * self.residual_variance)

    def _log_densities(self, features: Tensor) -> Tensor:
        whitening = self.whitening.view(len(self.means), -1, self.whitening.shape[1])
        return self.log_heights - ((features - self.means) @ whitening).square().sum(dim=2) / 2
