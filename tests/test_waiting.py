"""Quiet scans of a fast area are scored together."""

import numpy as np
import pytest

from agent.detection.lookout import Lookout
from agent.model_file import load_model
from agent.service.clock import Moment
from agent.times import MILLISECOND, SECOND
from tests.agents import make_agent, rows, stored
from tests.helpers import block, judge
from tests.rig import TANK_MODEL

INTERVAL = 20 * MILLISECOND


async def test_waiting_changes_no_verdict_loses_no_scan_and_holds_no_jump_up(database, tank):
    move, opened_at = tank.before_reply, None

    async def without_events(*request):
        await move(*request)
        tank.holding[1] = 0

    tank.before_reply = without_events
    agent = make_agent(database, **tank.config())
    async with agent.running("run", 0):
        waited = []
        for scan in range(507):
            tank.bias = 300 * (413 <= scan < 420)
            await agent.step(INTERVAL, Moment(scan * INTERVAL, scan * INTERVAL))
            waited.append(len(agent.areas[0].waiting))
            if opened_at is None and agent.status()["open_alerts"]:
                opened_at = scan
    scans, (alert,) = stored(database)
    assert (len(scans), opened_at, alert["started"][17:]) == (507, 414, "08.280Z")
    assert 10 < max(waited) < SECOND / INTERVAL
    whole = judge(load_model(TANK_MODEL), scans, muted=frozenset({"pump"})).verdicts
    scores = rows(database, "SELECT score FROM verdicts ORDER BY id")
    assert [score or 0 for (score,) in scores] == pytest.approx([v.score or 0 for v in whole], 1e-5)


def test_an_event_is_urgent_and_noise_or_a_dead_tag_is_not():
    level = np.random.default_rng(0).normal(500, 5, 3000)
    level[2000:2500] = np.nan
    scans = block({"level": level, "pump": np.arange(3000) >= 1000, "other": np.arange(3000) ** 2})
    lookout = Lookout(load_model(TANK_MODEL).layout, scans.tags)
    urgent = np.flatnonzero([lookout.urgency(scan) for scan in scans.split(1)])
    assert urgent[urgent > 100].tolist() == [1000]


def test_a_fresh_jump_goes_before_an_event_and_that_before_an_old_jump():
    level = np.random.default_rng(0).normal(500, 5, 600) + 200 * (np.arange(600) >= 500)
    scans = block({"level": level, "pump": np.arange(600) >= 550})
    lookout = Lookout(load_model(TANK_MODEL).layout, scans.tags)
    urgency = [lookout.urgency(scan) for scan in scans.split(1)]
    assert urgency[500] > urgency[550] > urgency[502] > urgency[503] == 0
