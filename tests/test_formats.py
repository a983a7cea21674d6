"""What each format version stored must open in every later release. Never rewrite a fixture."""

import json
import shutil

import pytest

from agent.model_file import FORMAT
from tests.agents import opened, rows
from tests.helpers import csv_output, json_output, output
from tests.rig import FIXTURES

VERSIONS = sorted(FIXTURES.glob("format-*"))


def test_the_present_model_format_has_a_fixture():
    assert FIXTURES / f"format-{FORMAT}" in VERSIONS


@pytest.mark.parametrize("fixture", VERSIONS, ids=lambda path: path.name)
def test_a_stored_database_reads_whole_before_and_after_the_agent_has_used_it(fixture, database):
    shutil.copy(fixture / "database.sqlite", database)
    expected = json.loads((fixture / "alerts.json").read_text())
    for _ in range(2):
        assert output("export", "--db", database) == (fixture / "scans.csv").read_text()
        alerts = json_output("alerts", "--db", database)
        assert [{key: now[key] for key in expected[0]} for now in alerts] == expected
        assert "level read" in output("show", 1, "--db", database)
        assert len(json_output("audit", "--db", database)) == 2
        with opened(database) as store:
            still_open = [alert["summary"] for alert in expected if not alert["ended"]]
            assert [alert.summary for alert in store.open_alerts] == still_open != []


@pytest.mark.parametrize("fixture", VERSIONS, ids=lambda path: path.name)
def test_a_stored_model_gives_the_scores_that_it_gave(fixture, database):
    shutil.copy(fixture / "database.sqlite", database)
    then = rows(database, "SELECT score FROM verdicts WHERE detector = 'sensor' ORDER BY id")
    now = csv_output("score", fixture / "tank.model", fixture / "scans.csv")
    assert [float(row["sensor_score"] or 0) for row in now] == pytest.approx(
        [score or 0 for (score,) in then], rel=0.02, abs=0.02
    )
    assert any(row["event_probability"] for row in now)
