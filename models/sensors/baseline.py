"""Fitting of the linear prediction in front of ACUDL."""

from dataclasses import replace

import numpy as np
import torch

from agent.detection.model import Baseline
from agent.detection.sensors.features import SMOOTHING, FeatureStream
from agent.scans import Floats

# No value is trusted to better than this share of its full scale. Without a floor, a model
# from finely resolved data would alarm on the rounding of coarser data.
NOISE_FLOOR = 0.002
LEAST_NOISE = 1e-6
DITHER_STRETCH = 20
RARE, RARE_SIGMAS = 0.999, 3.29  # a quantile of |x|, and its value for a standard normal x


def fit_baseline(regressors: Floats, sensors: int) -> Baseline:
    """Regress each sensor on all the other columns at once, through the precision matrix."""
    centre = regressors.mean(axis=0)
    floor = _noise_floor(regressors)
    scaled = (regressors - centre) / floor
    precision = np.linalg.inv(scaled.T @ scaled / len(scaled) + np.eye(len(centre)))
    sharpness = np.sqrt(precision.diagonal()[:sensors])
    weights = precision[:, :sensors] / sharpness / floor[:, None]
    return Baseline(centre, weights, floor[:sensors] / sharpness, np.ones(sensors))


def fit_spread(baseline: Baseline, regressors: Floats) -> Baseline:
    """Widen the evidence of sensors whose residuals wander or have long tails."""
    averages = FeatureStream(baseline).feed(regressors).evidence
    of_white_noise = np.sqrt(SMOOTHING / (2 - SMOOTHING))
    observed = np.quantile(np.abs(averages), RARE, axis=0) / RARE_SIGMAS
    return replace(baseline, spread=np.maximum(observed, of_white_noise))


def dithered(regressors: Floats, like: Floats) -> Floats:
    """With the noise that the floor of `like` allows, in every other stretch of scans.

    The network must tolerate that noise, and its absence too.
    """
    noise: Floats = torch.randn(regressors.shape, dtype=torch.float64).numpy()
    noise[np.arange(len(noise)) // DITHER_STRETCH % 2 == 0] = 0
    return regressors + _noise_floor(like) * noise


def _noise_floor(regressors: Floats) -> Floats:
    floor: Floats = np.maximum(NOISE_FLOOR * np.abs(regressors).max(axis=0), LEAST_NOISE)
    return floor
