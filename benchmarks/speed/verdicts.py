"""One verdict at a time, beside PyOD and eager PyTorch. Each takes its turn on one thread."""

import gc
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pyod.models import hbos, loda, pca

from agent.detection.events.forecast import Forecaster
from agent.detection.events.order import Order
from agent.detection.events.stream import CONTEXT, EventStream
from agent.detection.runtime import RowNetwork
from agent.detection.sensors.detector import SensorDetector
from agent.detection.sensors.scoring import Scorer
from agent.detection.settings import Settings
from agent.model_file import load_model
from agent.scans import Block, join, qualify
from benchmarks.speed.plant import TRAINING_SCANS, area_values, trained
from benchmarks.table import Table
from models.events.network import EventNetwork
from simulators.plant import Plant
from simulators.scenario import load_scenario

TAGS, SCANS, PLANT_SCANS = 50, 3_000, 12_000


def table(work: Path) -> Table:
    torch.set_num_threads(1)
    header = ("", "µs", "Baseline", "Its µs", "Times as fast")
    rows = (
        (what, f"{own:.0f}", baseline, f"{theirs:.0f}", f"{theirs / own:.1f}")
        for what, own, baseline, theirs in (*_sensors(work), *_events("water"), *_events("paper"))
    )
    return Table("One verdict", header, rows)


def _microseconds(call: Callable[[Any], object], each: Sequence[Any]) -> float:
    gc.collect()  # with torch loaded, one collection would outweigh a thousand verdicts
    gc.freeze()
    start = time.process_time()
    for item in each:
        call(item)
    return (time.process_time() - start) / len(each) * 1e6


def _sensors(work: Path) -> Iterator[tuple[str, float, str, float]]:
    model, values = load_model(trained(work, TAGS, 0.1)), area_values(TAGS, SCANS, 1)
    assert model.sensors
    times = np.arange(SCANS) * model.layout.interval
    scans = Block(tuple(model.layout.names()), frozenset(), times, values, qualify(values))
    normal, samples = area_values(TAGS, TRAINING_SCANS, 999), list(values[:300, None])
    theirs, name = min(
        (_microseconds(kind().fit(normal).decision_function, samples), f"PyOD's {kind.__name__}")
        for kind in (pca.PCA, hbos.HBOS, loda.LODA)
    )
    for what, size in (("A sensor verdict, 50 tags", 1), ("The same, ten at a time", 10)):
        detector = SensorDetector(Scorer(model.layout, model.sensors, ()), Settings())
        yield what, _microseconds(detector.judge, list(scans.split(size))) / size, name, theirs


def _events(name: str) -> Iterator[tuple[str, float, str, float]]:
    scenario = load_scenario(name)
    assert scenario.model
    model = load_model(scenario.model)
    assert model.events
    machine, forecaster = model.events.limits.machines[0], Forecaster(model.events)
    scans = join(list(islice(Plant(scenario, 5, attacked=False).scans(), PLANT_SCANS)))
    bursts = list(EventStream(model.layout, [machine.tags]).feed(scans))
    numbers = [forecaster.numbers[event] for burst in bursts for event in burst.events]
    contexts = list(np.lib.stride_tricks.sliding_window_view(numbers, CONTEXT)[:2_000, None].copy())
    eager = EventNetwork(len(forecaster.vocabulary)).eval()
    with torch.inference_mode():
        theirs = _microseconds(eager, list(map(torch.from_numpy, contexts)))
    own = _microseconds(Order(forecaster, machine, Settings()).judge, bursts)
    yield (
        f"An event verdict, {name} plant",
        own * len(bursts) / len(numbers),
        "Eager PyTorch",
        theirs,
    )
    yield (
        "Its network alone, with nothing remembered",
        _microseconds(RowNetwork(model.events.graph), [tuple(row.tolist()) for (row,) in contexts]),
        "Eager PyTorch",
        theirs,
    )
