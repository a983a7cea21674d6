"""The simulator and the real agent, stepped together over real sockets on one clock."""

from itertools import chain, islice
from pathlib import Path

from agent.config.schema import Config
from agent.errors import UserError
from agent.service.agent import Agent
from agent.service.clock import Moment
from agent.store.alerts import find_alerts
from agent.store.database import reading
from agent.store.writer import exclusive
from simulators.agent_config import agent_config
from simulators.scorecard import Scorecard, mark
from simulators.servers.server import ProtocolName, serving
from simulators.simulation import Simulation

COMMAND = "replay"
TIMEOUT = "30s"  # a busy machine must not change the result


async def replay(
    simulation: Simulation, scans: int | None, model: Path, protocol: ProtocolName, database: Path
) -> Scorecard:
    times = []
    async with serving(protocol, simulation.signals) as server:
        config = agent_config(server, simulation.interval, model)
        config["source"][0]["timeout"] = TIMEOUT
        agent = Agent(Config.model_validate(config | {"store": {"path": database}}))
        _clear_earlier_replay(database)
        blocks = islice(simulation.scans(), scans)
        first = next(blocks)
        async with agent.running(COMMAND, int(first.times[0])):
            for step, scan in enumerate(chain([first], blocks)):
                times.append(int(scan.times[0]))
                await server.publish(scan)
                await agent.step(simulation.interval, Moment(times[-1], step * simulation.interval))
    with reading(database) as db:
        return mark(simulation.truth, find_alerts(db), times, simulation.settle)


def _clear_earlier_replay(database: Path) -> None:
    if not database.exists() or not database.stat().st_size:
        return
    with exclusive(database):
        with reading(database) as db:
            if any(run["command"] != COMMAND for run in db.table("runs").rows):
                raise UserError(f"{database} holds real recordings. Give another file with --db.")
        for suffix in ("", "-wal", "-shm"):
            database.with_name(database.name + suffix).unlink(missing_ok=True)
