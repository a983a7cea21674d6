"""The simulator and the real agent, stepped together over real sockets on one clock."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from agent.config.schema import Config
from agent.errors import UserError
from agent.scans import Block
from agent.service.agent import Agent
from agent.service.clock import Moment
from agent.store.alerts import find_alerts
from agent.store.database import reading
from agent.store.files import SUFFIXES, beside
from agent.store.lock import lock
from simulators.agent_config import agent_config
from simulators.faults import Faults
from simulators.scorecard import Scorecard, mark
from simulators.servers.server import Server
from simulators.servers.serving import ProtocolName, serving
from simulators.simulation import Simulation

COMMAND = "replay"
TIMEOUT = "30s"  # a busy machine must not change the result


async def replay(
    simulation: Simulation,
    scans: int | None,
    model: Path,
    protocol: ProtocolName,
    database: Path,
    faults: Faults | None = None,
) -> Scorecard:
    async with serving(protocol, simulation.signals, faults=faults) as server:
        times = await watch(
            server, islice(simulation.scans(), scans), simulation.interval, model, database
        )
    with reading(database) as db:
        return mark(simulation.truth, find_alerts(db), times, simulation.settle)


async def watch(
    server: Server, scans: Iterator[Block], interval: int, model: Path, database: Path
) -> list[int]:
    """Publish each scan and let the agent read it. Returns their times."""
    config = agent_config(server, interval, model)
    config["source"][0].setdefault("timeout", TIMEOUT)
    agent = Agent(
        Config.model_validate(config | {"store": {"path": database, "keep_scans": "36500d"}})
    )
    _clear_earlier_replay(database)
    times, first = [], next(scans)
    async with agent.running(COMMAND, int(first.times[0])):
        for scan in chain([first], scans):
            times.append(int(scan.times[0]))
            await server.publish(scan)
            await agent.step(interval, Moment(times[-1], times[-1] - times[0]))
    return times


def _clear_earlier_replay(database: Path) -> None:
    if not database.exists() or not database.stat().st_size:
        return
    with lock(database):
        with reading(database) as db:
            if any(run["command"] != COMMAND for run in db.table("runs").rows):
                raise UserError(f"{database} holds real recordings. Give another file with --db.")
        for suffix in SUFFIXES:
            beside(database, suffix).unlink(missing_ok=True)
