"""A recording's scores as CSV: a row for each distinct time."""

import csv
from collections.abc import Iterable, Iterator
from itertools import groupby
from math import inf
from typing import NamedTuple, TextIO

from agent.detection.alerts import Alert
from agent.detection.monitor import Monitor
from agent.detection.verdicts import Detector, Kind
from agent.recordings.blindness import Blindness
from agent.recordings.cells import SEVERAL, as_text
from agent.scans import Block, Integers, rejoin
from agent.times import iso


class _Scan(NamedTuple):
    time: int
    alerts: list[Alert]
    sensor_score: float = -inf
    probability: float = inf


def write_scores(
    monitor: Monitor, blocks: Iterable[Block], out: TextIO, times: Iterable[Integers] | None = None
) -> Blindness:
    """`times` are the recording's own, where its scans were made at others."""
    blindness = Blindness()
    scans = _scored(monitor, blocks, blindness)
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(("time", "alarm", "sensor_score", "event_probability", "tags"))
    writer.writerows(
        (
            iso(time),
            "1" if alerts else "0",
            f"{score:.6g}" if score > -inf else "",
            f"{probability:.6g}" if probability < inf else "",
            _tags(alerts) if alerts else "",
        )
        for time, alerts, score, probability in _merged(_as_of(times, scans) if times else scans)
    )
    return blindness


def _scored(monitor: Monitor, blocks: Iterable[Block], blindness: Blindness) -> Iterator[_Scan]:
    for block in rejoin(blocks):
        outcome = monitor.feed(block)
        blindness.take(block, outcome.verdicts)
        scores, probabilities = [-inf] * len(block), [inf] * len(block)
        for verdict in outcome.verdicts:
            if verdict.score is None:
                continue
            if verdict.detector is Detector.SENSOR:
                scores[verdict.row] = verdict.score
            elif verdict.detector is Detector.EVENT:
                probabilities[verdict.row] = min(probabilities[verdict.row], verdict.score)
        yield from map(_Scan, block.times.tolist(), outcome.open_alerts, scores, probabilities)


def _as_of(times: Iterable[Integers], scans: Iterator[_Scan]) -> Iterator[_Scan]:
    """For each time: the alerts open then, with the scores of the scans since the time before."""
    last, coming = _Scan(0, []), next(scans, None)
    for time, _ in groupby(time for piece in times for time in piece.tolist()):
        while coming and coming.time <= time:
            yield coming._replace(time=time, alerts=[])
            last, coming = coming, next(scans, None)
        yield _Scan(time, last.alerts)


def _merged(scans: Iterator[_Scan]) -> Iterator[_Scan]:
    """Those of one time, as the worst of them."""
    if (held := next(scans, None)) is None:
        return
    for scan in scans:
        if scan.time == held.time:
            worst = (
                max(held.sensor_score, scan.sensor_score),
                min(held.probability, scan.probability),
            )
            held = _Scan(held.time, held.alerts + scan.alerts, *worst)
        else:
            yield held
            held = scan
    yield held


def _tags(alerts: list[Alert]) -> str:
    """A sensor alert ranks its tags by evidence, so they go before an event alert's."""
    ranked = sorted(alerts, key=lambda alert: alert.kind is not Kind.SENSOR)
    return as_text(SEVERAL.join(dict.fromkeys(tag for alert in ranked for tag in alert.tags)))
