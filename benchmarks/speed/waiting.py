"""How much later an alert is raised where quiet scans wait for each other."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from agent.config.schema import load_config
from agent.detection.alerts import Alert
from agent.service.area import Area
from agent.service.clock import Moment
from agent.sources.source import Reading
from benchmarks.speed.plant import BITS, Plant
from benchmarks.table import Table

ATTACKS, EVERY, LASTS = 100, 307, 150  # scans


def table(work: Path) -> Table:
    header = ("A sensor's offset, in standard deviations", "Alerts", "Not held up", "Longest wait")
    return Table("Waiting", header, _rows(Plant(work, areas=1)))


def _rows(plant: Plant) -> Iterator[tuple[object, ...]]:
    config = load_config(plant.write_config())
    for offset in (2, 3, 5, 10, 40):
        values = plant.values((ATTACKS + 2) * EVERY)
        for number in range(ATTACKS):
            values[(number + 2) * EVERY :][:LASTS, BITS + number % 90] += offset
        area, waits, opened = Area(config.areas[0], config), [], set()
        for number, row in enumerate(values):
            moment = Moment(*[number * area.scanner.interval] * 2)
            area.scanner.inlets[0].receive(Reading(row, row != row, {}, {}, False), moment)
            for record in (
                area.score() if area.scan(moment) or area.waiting.is_due(moment.steady) else ()
            ):
                if isinstance(record, Alert) and record.started not in opened:
                    opened.add(record.started)
                    waits.append(moment.time - record.started)
        yield offset, len(waits), f"{np.mean(np.equal(waits, 0)):.0%}", f"{max(waits) / 1e6:.1f} s"
