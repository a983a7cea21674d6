"""How far each sensor may jump and range."""

import numpy as np

from agent.detection.layout import Layout, TagKind
from agent.scans import Floats, among
from models.tails import LEAST_SAMPLES, ceiling

ODDS = 20
JUMP_MARGIN = 1.5  # a scan may come that much late
LEAST_ROOM = 0.1  # of a tag's range
SCANS_FOR_RANGES = 1_250  # fewer show little of how a tag wanders


def fit_envelope(
    layout: Layout, values: Floats, steps: Floats, coarsest: Floats
) -> tuple[Floats, Floats, Floats]:
    """The last three fields of TagLimits."""
    seen = np.array([values.min(axis=0), values.max(axis=0)])
    room = np.array([_reach(-values) + seen[0], _reach(values) - seen[1]])
    room += LEAST_ROOM * (seen[1] - seen[0]) + coarsest
    jump = JUMP_MARGIN * (_reach(np.abs(np.nan_to_num(steps))) + coarsest)
    analog, drifting = (
        among(layout.sensors, layout.names(kind)) for kind in (TagKind.ANALOG, TagKind.DRIFTING)
    )
    ranged = analog & (len(values) >= SCANS_FOR_RANGES)
    return np.where(analog | drifting, jump, np.inf), seen, np.where(ranged, room, np.inf)


def _reach(values: Floats) -> Floats:
    """From the peaks of a dozen stretches: if they differ much, so will those to come."""
    peaks = np.array([stretch.max(axis=0) for stretch in np.array_split(values, LEAST_SAMPLES)])
    return np.array([ceiling(column, ODDS) for column in peaks.T])
