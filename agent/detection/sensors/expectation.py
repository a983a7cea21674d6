"""What the sensors should have read, to be shown beside what they did."""

from collections.abc import Collection

import numpy as np

from agent.detection.layout import Layout
from agent.detection.sensors.inputs import InputStream
from agent.detection.sensors.model import SensorModel
from agent.detection.sensors.prediction import Predictor
from agent.scans import Block, Floats


def expected_values(
    layout: Layout, model: SensorModel, muted: Collection[str], block: Block
) -> dict[str, Floats]:
    """By sensor, and NaN in a scan in which it was not judged."""
    stream = InputStream(layout, muted)
    inputs = stream.feed(block)
    error = np.full((len(block), len(layout.sensors)), np.nan)
    if inputs.usable.any():
        error[inputs.usable] = (
            Predictor(model.baseline, stream.levels, layout.interval).feed(inputs).error
        )
    error[error == 0] = np.nan
    return dict(zip(layout.sensors, (block.columns(layout.sensors) - error).T, strict=True))
