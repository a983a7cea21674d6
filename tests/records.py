"""Things to store."""

import time

from agent.detection.alerts import Alert
from agent.detection.verdicts import Detector, Finding, Kind, Verdict
from agent.store.writing.records import Scanned
from agent.times import SECOND
from tests.helpers import block

HOSTILE = "a'); DROP TABLE alerts; --"


def alert(second=0, area=HOSTILE, text="odd"):
    finding = Finding("t", (HOSTILE,), text, {"observed": 1.5}, 2.0, HOSTILE)
    return Alert(Kind.SENSOR, area, area, second * SECOND, None, (finding,))


def scan(second, steady=None, area=HOSTILE, **values):
    verdict = Verdict(0, second * SECOND, Detector.SENSOR, 0.5)
    scanned = block({tag: [value] for tag, value in values.items()}, times=[second])
    return Scanned(area, scanned, (second if steady is None else steady) * SECOND, [verdict])


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
