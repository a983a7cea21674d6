"""From recordings of normal operation to a model."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import torch

from agent.detection.layout import Layout, TagKind
from agent.detection.model import Model
from agent.detection.monitor import Monitor
from agent.detection.settings import Settings
from agent.errors import UserError, listing
from agent.scans import Block
from agent.times import format_duration
from models.events.training import train_events
from models.layout import infer_layout
from models.progress import Progress, silent
from models.sensors.training import train_sensors
from models.spikes import without_spikes
from models.split import Split, TooLittleData

MOST_TAGS = 1_000


@dataclass(frozen=True)
class Training:
    model: Model
    float_model: Model  # the same before quantisation, to compare with


def train(
    runs: Sequence[Block], seed: int = 0, progress: Progress = silent, ignore: Collection[str] = ()
) -> Training:
    """Train whichever detectors the runs support."""
    runs, spikes = without_spikes(runs)
    layout, left_out = infer_layout(runs, ignore)
    if len(layout.tags) > MOST_TAGS:
        raise UserError(
            f"there are {len(layout.tags)} tags, and a model takes at most {MOST_TAGS}. "
            "Split them into areas."
        )
    report = _describe(layout, runs) + [f"Left out {tag}: {why}." for tag, why in left_out.items()]
    if spiky := [f"{spikes[tag]} of {tag}" for tag in layout.names() if tag in spikes]:
        report.append(f"Passed over values that are wild spikes: {listing(spiky)}.")
    split = Split.of(runs)
    torch.manual_seed(seed)
    # Threads only get in each other's way on networks this small, and change the result.
    torch.set_num_threads(1)

    events = sensors = None
    try:
        if not layout.names(TagKind.DISCRETE, TagKind.LOG):
            raise TooLittleData("there is no discrete tag and no event log (see --events)")
        events = train_events(layout, split, random.Random(seed), progress)
        report.append(f"Event detector: {events.account}.")
        report += events.notes
    except TooLittleData as why:
        report.append(f"No event detector: {why}.")
    try:
        if not layout.sensors:
            raise TooLittleData("there is no analog tag")
        sensors = train_sensors(layout, split, progress)
        report.append(f"Sensor detector: {sensors.account}.")
    except TooLittleData as why:
        report.append(f"No sensor detector: {why}.")
    if not events and not sensors:
        raise UserError("\n  ".join(["these recordings cannot train a model.", *report]))

    model = Model(layout, events.part if events else None, sensors.part if sensors else None, ())
    model = replace(model, report=(*report, _trial(model, split.held_out)))
    float_model = replace(
        model,
        events=replace(events.part, graph=events.float_graph) if events else None,
        sensors=replace(sensors.part, graph=sensors.float_graph) if sensors else None,
    )
    return Training(model, float_model)


def _describe(layout: Layout, runs: Sequence[Block]) -> list[str]:
    lines = [f"Read {sum(map(len, runs))} scans, one every {format_duration(layout.interval)}."]
    for kind in TagKind:
        if names := layout.names(kind):
            lines.append(f"{kind.capitalize()} tags ({len(names)}): {listing(names, 12)}.")
    if layout.names(TagKind.CONSTANT):
        lines.append("A constant tag that moves can raise an alert. If one may move, record that.")
    return lines


def _trial(model: Model, held_out: Sequence[Block]) -> str:
    alerts = set()
    for number, run in enumerate(held_out):
        monitor = Monitor("", model, Settings())
        for block in run.split(4_096):
            alerts |= {(number, a.kind, a.started) for a in monitor.feed(block).changes}
    return (
        f"Alerts on the last {sum(map(len, held_out))} scans, "
        f"which set the thresholds: {len(alerts)}."
    )
