"""Limits that normal data keeps to, also where training has not seen it."""

from statistics import NormalDist

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from agent.detection.layout import Layout
from agent.detection.sensors.evidence import WEIGHTS, Evidence
from agent.detection.sensors.model import Baseline, TagLimits
from agent.detection.sensors.repeats import Repeats
from agent.detection.settings import Settings
from agent.scans import Flags, Floats, Integers
from agent.times import parse_duration
from models.sensors.envelope import fit_envelope

QUIET_FOR = parse_duration("28d")  # between false alerts, were the residuals normal
RARE, RARE_SIGMAS = 0.999, 3.29  # a quantile of |x|, and its value for a standard normal x
MARGIN = 1.25  # from what held-out data rarely reaches to the limit
LEAST_SPANS = 25  # an average is used only where training is this many times its span
MOST_DOUBT = 1.25
LONGEST_CHANCE_RUN = 20  # a tag that repeats itself for longer in training does so by nature
FEWEST_STEPS = 16  # in a tag's range, for its repeats to be telling
MOST_SCANS_FOR_RUNS = 50_000
OUT_OF_REACH = 1e9  # as a limit, it leaves the averages plain


def fit_tag_limits(
    layout: Layout,
    baseline: Baseline,
    values: Floats,
    steps: Floats,
    residuals: Floats,
    held_out_from: int,
) -> TagLimits:
    sensors = values.shape[1]
    # Coarse values repeat more often, and may come later even if these are fine.
    coarse = np.round(values[-MOST_SCANS_FOR_RUNS:] / baseline.coarsest)
    runs = Repeats(sensors).feed(coarse)
    lively = np.ptp(coarse, axis=0) >= FEWEST_STEPS
    # Rounding does not average out, so a lasting offset of one step, in sigmas, is no evidence.
    one_step = np.sqrt(baseline.precision[0].diagonal()[:sensors])
    return TagLimits(
        np.maximum(_average_limits(residuals, held_out_from, layout.interval), one_step),
        _run_limits(runs.still.max(axis=0), lively, 3),
        _run_limits(runs.replayed.max(axis=0), lively, 2),
        *fit_envelope(layout, values, steps, baseline.coarsest),
    )


def rarely_held(scores: Floats) -> float:
    """A level that the scores rarely stay above for longer than an alert takes to open."""
    held = sliding_window_view(scores, Settings.sensor_on_delay + 1).min(axis=1)
    return float(np.quantile(held, RARE))


def _average_limits(residuals: Floats, held_out_from: int, interval: int) -> Floats:
    scans, sensors = residuals.shape
    limits = np.full((len(WEIGHTS), sensors), np.inf)
    averages = OUT_OF_REACH * np.abs(Evidence(np.full_like(limits, OUT_OF_REACH)).feed(residuals))
    for index, weight in enumerate(WEIGHTS):
        if weight * scans < LEAST_SPANS:
            continue
        average = averages[:, index]
        spread = _spread(average, of_white_noise=np.sqrt(weight / (2 - weight)))
        chances = max(QUIET_FOR / interval * weight * sensors, 1 / (1 - RARE))
        in_theory = -NormalDist().inv_cdf(0.5 / chances)
        in_practice = MARGIN * rarely_held((average[held_out_from:] / spread).max(axis=1))
        limits[index] = spread * max(in_theory, in_practice)
    return limits


def _run_limits(longest: Integers, lively: Flags, factor: int) -> Floats:
    return np.where(lively & (longest <= LONGEST_CHANCE_RUN), factor * (longest + 2), np.inf)


def _spread(average: Floats, of_white_noise: float) -> Floats:
    by_tail = np.quantile(average, RARE, axis=0) / RARE_SIGMAS
    by_bulk = np.sqrt((average**2).mean(axis=0))
    excess = np.maximum(np.maximum(by_tail, by_bulk) / of_white_noise, 1)
    # A residual that wanders or has long tails is also less well known from one recording.
    spread: Floats = of_white_noise * excess * np.minimum(np.sqrt(excess), MOST_DOUBT)
    return spread
