import numpy as np
import torch

from agent.detection.layout import Layout
from agent.detection.runtime import Network
from agent.detection.sensors.evidence import Evidence, network_input
from agent.detection.sensors.inputs import Inputs, InputStream
from agent.detection.sensors.model import SensorLimits, SensorModel
from agent.detection.sensors.prediction import Predictor
from agent.scans import Block, Floats
from models.export import quantise, to_onnx
from models.progress import Progress
from models.sensors.baseline import fit_baseline
from models.sensors.fitting import fit_acudl
from models.sensors.limits import fit_tag_limits, rarely_held
from models.split import Split, TooLittleData, Trained

LEAST_SCANS = 200
SCANS_PER_REGRESSOR = 4
SCORED_AT_ONCE = 8_192
ENERGY_MARGIN = 2.25  # from what held-out data rarely reaches to the limit
LEAST_ENERGY_SPAN = 50.0  # keeps a short or dead-still held-out stretch from setting a hair trigger
STRETCH = 20


def train_sensors(layout: Layout, split: Split, progress: Progress) -> Trained[SensorModel]:
    parts = [_complete_scans(layout, run) for run in split.fitting + split.held_out]
    values, steps, regressors = map(np.concatenate, zip(*parts, strict=True))
    cut = sum(len(part[0]) for part in parts[: len(split.fitting)])
    needed = max(LEAST_SCANS, SCANS_PER_REGRESSOR * regressors.shape[1])
    if len(values) < needed:
        raise TooLittleData(
            f"there are {len(values)} scans with every value good, and it needs {needed}"
        )
    if min(cut, len(values) - cut) < needed / 10:
        raise TooLittleData("it needs good scans both early and late in the recording")

    stream = InputStream(layout)
    levels, counters = stream.levels, stream.counters
    baseline = fit_baseline(values[:cut], regressors[:cut], levels, counters)
    inputs = Inputs(values, np.ones(len(values), bool), values, regressors)
    _, residuals, echoes = Predictor(baseline, levels, layout.interval).feed(inputs)
    residuals[:-1][echoes[1:]] = 0  # as the evidence will have it once a glitch is forgotten
    tag_limits = fit_tag_limits(layout, baseline, values, steps, residuals, cut)

    varied = _with_and_without_noise(residuals)
    samples = network_input(varied, Evidence(tag_limits.averages).feed(varied))
    network = fit_acudl(torch.from_numpy(samples[:cut]), progress)
    float_graph = to_onnx(network, torch.from_numpy(samples[:1]))
    graph = quantise(float_graph)

    batches = np.array_split(samples[cut:], 1 + len(samples[cut:]) // SCORED_AT_ONCE)
    energy = np.concatenate(list(map(Network(graph), batches)), dtype=np.float64)
    usual = float(np.median(energy))
    span = max(ENERGY_MARGIN * (rarely_held(energy) - usual), LEAST_ENERGY_SPAN)
    # With the limits settled, the held-out scans can improve the prediction too.
    model = SensorModel(
        graph,
        SensorLimits(usual_energy=usual, energy_span=span),
        fit_baseline(values, regressors, levels, counters),
        tag_limits,
    )
    account = f"learnt from {len(values)} scans of {values.shape[1]} tags"
    if modes := len(model.baseline.modes) - 1:
        account += f", in {modes} operating modes"
    return Trained(model, float_graph, account)


def _complete_scans(layout: Layout, run: Block) -> tuple[Floats, Floats, Floats]:
    """The sensors, their steps from the scan before, and the regressors."""
    inputs = InputStream(layout).feed(run)
    steps = np.diff(inputs.observed[:, : len(layout.sensors)], axis=0, prepend=np.nan)
    complete = ~np.isnan(inputs.regressors).any(axis=1)
    return inputs.sensors[complete], steps[inputs.usable][complete], inputs.regressors[complete]


def _with_and_without_noise(residuals: Floats) -> Floats:
    """A residual may be all noise floor, or be hushed for rounding or a missing tag.

    The network must take both for normal, so it gets stretches of each beside the real ones.
    """
    noise: Floats = torch.randn(residuals.shape, dtype=torch.float64).numpy()
    turn = (np.arange(len(residuals)) // STRETCH % 4)[:, None]
    topped_up = residuals + noise * np.sqrt(np.maximum(1 - residuals.var(axis=0), 0))
    varied: Floats = np.select([turn == 1, turn == 3], [topped_up, residuals / 4], residuals)
    return varied
