"""All of the sensor detector but its network. It needs no PyTorch, so a gateway can do it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from agent.detection.layout import Layout
from agent.detection.runtime import Network
from agent.detection.sensors.evidence import Evidence, network_input
from agent.detection.sensors.inputs import Inputs, InputStream
from agent.detection.sensors.model import SensorLimits, SensorModel
from agent.detection.sensors.prediction import Predictor
from agent.scans import Block, Floats
from agent.times import round_duration
from models.sensors.baseline import fit_baseline
from models.sensors.limits import fit_tag_limits, rarely_held
from models.sensors.stretches import telling_stretches
from models.split import Split, TooLittleData

LEAST_SCANS = 200
SCANS_PER_REGRESSOR = 4
ENERGY_MARGIN = 2.25  # from what held-out data rarely reaches to the limit
LEAST_ENERGY_SPAN = 50.0  # keeps a short or dead-still held-out stretch from setting a hair trigger
STRETCH = 20


def fit_sensors(
    layout: Layout,
    split: Split,
    graph_for: Callable[[NDArray[np.float32]], bytes],
    noise: Callable[[tuple[int, ...]], Floats] | None = None,
) -> tuple[SensorModel, int]:
    """`graph_for` gives the network for some normal samples. Also returns the scans used."""
    early, late = telling_stretches(layout, split)
    parts = [_complete_scans(layout, run) for run in early + late]
    cut = sum(len(part[0]) for part in parts[: len(early)])
    values, steps, regressors = map(np.concatenate, zip(*parts, strict=True))
    del parts
    needed = max(LEAST_SCANS, SCANS_PER_REGRESSOR * regressors.shape[1])
    if len(values) < needed:
        raise TooLittleData(
            f"there are {len(values)} scans with every value good, and it needs {needed}, "
            f"which is {round_duration(needed * layout.interval)} of recording"
        )
    if min(cut, len(values) - cut) < needed / 10:
        raise TooLittleData("it needs good scans both early and late in the recording")

    stream = InputStream(layout)
    levels, counters = stream.levels, stream.counters
    final = fit_baseline(values, regressors, levels, counters)
    # The limits come from a prediction that has not seen the held-out scans. They hold only for
    # its modes, so it takes those of the final one.
    baseline = fit_baseline(values[:cut], regressors[:cut], levels, counters, final.modes)
    inputs = Inputs(values, np.ones(len(values), bool), values, regressors)
    _, residuals, echoes = Predictor(baseline, levels, layout.interval).feed(inputs)
    residuals[[row - 1 for row in echoes]] = 0  # as the evidence has it once a glitch is forgotten
    tag_limits = fit_tag_limits(layout, baseline, values, steps, residuals, cut)
    if sum(map(len, early + late)) < sum(map(len, split.whole)):
        tag_limits = replace(tag_limits, seen=_extremes(layout, split))

    noise = noise or np.random.default_rng(0).standard_normal
    varied = _with_and_without_noise(residuals, noise(residuals.shape))
    samples = network_input(varied, Evidence(tag_limits.averages).feed(varied))
    graph = graph_for(samples[:cut])

    energy = Network(graph)(samples[cut:]).astype(np.float64)
    usual = float(np.median(energy))
    span = max(ENERGY_MARGIN * (rarely_held(energy) - usual), LEAST_ENERGY_SPAN)
    limits = SensorLimits(usual_energy=usual, energy_span=span)
    return SensorModel(graph, limits, final, tag_limits), len(values)


def trial_sensors(layout: Layout, split: Split, graph: bytes) -> SensorModel | None:
    """As it would be without the held-out scans, which its network never saw."""
    try:
        return fit_sensors(layout, Split.of(split.fitting), lambda samples: graph)[0]
    except TooLittleData:
        return None


def _complete_scans(layout: Layout, run: Block) -> tuple[Floats, Floats, Floats]:
    """The sensors, their steps from the scan before, and the regressors."""
    inputs = InputStream(layout).feed(run)
    steps = np.diff(inputs.observed[:, : len(layout.sensors)], axis=0, prepend=np.nan)
    complete = ~np.isnan(inputs.regressors).any(axis=1)
    return inputs.sensors[complete], steps[inputs.usable][complete], inputs.regressors[complete]


def _extremes(layout: Layout, split: Split) -> Floats:
    parts = (part.columns(layout.sensors) for run in split.whole for part in run.split(8_192))
    ends = np.array([[np.fmin.reduce(part), np.fmax.reduce(part)] for part in parts])
    return np.array([np.fmin.reduce(ends[:, 0]), np.fmax.reduce(ends[:, 1])])


def _with_and_without_noise(residuals: Floats, noise: Floats) -> Floats:
    """A residual may be all noise floor, or be hushed for rounding or a missing tag.

    The network must take both for normal, so it gets stretches of each beside the real ones.
    """
    turn = (np.arange(len(residuals)) // STRETCH % 4)[:, None]
    topped_up = residuals + noise * np.sqrt(np.maximum(1 - residuals.var(axis=0), 0))
    varied: Floats = np.select([turn == 1, turn == 3], [topped_up, residuals / 4], residuals)
    return varied
