import pytest
import structlog

from agent.model_file import load_model
from tests.helpers import PAPER_MODEL, WATER_MODEL, json_output


@pytest.fixture(scope="session")
def water_model():
    return load_model(WATER_MODEL)


@pytest.fixture(scope="session")
def paper_model():
    return load_model(PAPER_MODEL)


@pytest.fixture(scope="session")
def blender_model():
    return load_model(WATER_MODEL.with_stem("blender"))


@pytest.fixture(scope="session")
def replayed(tmp_path_factory):
    """The database and the scorecard of the default replay."""
    database = tmp_path_factory.mktemp("replay") / "replay.db"
    return database, json_output("replay", "--db", database)


@pytest.fixture
def logs():
    with structlog.testing.capture_logs() as captured:
        yield captured
