import os

import pytest
import structlog

from agent.config.schema import parse_source
from agent.model_file import load_model
from agent.sources.factory import SourceFactory
from tests.device import Device
from tests.helpers import PAPER_MODEL, WATER_MODEL, json_output
from tests.rig import Tank


def pytest_addoption(parser):
    parser.addoption("--faults", type=int, default=160, help="How many the soak strikes in all.")
    parser.addoption("--kills", type=int, default=10, help="How often the soak kills the agent.")
    parser.addoption("--days", type=float, default=1, help="How many the soak simulates.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("NO_SKIPS"):
        report.outcome = "failed"
    return report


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


@pytest.fixture
def database(tmp_path):
    return tmp_path / "agent.db"


@pytest.fixture
def link():
    return "modbus-tcp"


@pytest.fixture
async def device(link):
    async with Device(link) as device:
        yield device


@pytest.fixture
async def tank():
    async with Tank() as tank:
        yield tank


@pytest.fixture
async def make_source():
    sources = []

    def make(keys, *tags, **more):
        config = parse_source({"name": "plc", "tags": tags} | keys | more)
        sources.append(SourceFactory().make(config))
        return sources[-1]

    yield make
    for source in sources:
        await source.close()
