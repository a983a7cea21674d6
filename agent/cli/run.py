import os
import signal
import sys
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from agent.cli import options
from agent.cli.loading import load_lightly
from agent.errors import UserError


def run(
    config: Annotated[Path, typer.Option(help="The config file.")] = options.USUAL_CONFIG,
    duration: options.Duration = None,
) -> None:
    """Monitor the controllers that the config names. An area with no model is only recorded.

    SIGHUP applies changes to the config and the models, without a break.

    Example: agent run --config agent.toml --duration 30s
    """
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until there is something to reload
    load_lightly("sqlite_utils", "structlog")
    import asyncio

    from agent.config.schema import load_config
    from agent.service.agent import Agent
    from agent.service.logs import configure_logs
    from agent.service.realtime import run_agent
    from agent.store.database import ForeignDatabaseError

    def refuse(error: UserError) -> NoReturn:
        print(f"agent: {error}", file=sys.stderr)
        raise SystemExit(os.EX_CONFIG)  # which no restart would mend

    async def monitor() -> None:
        try:
            agent = Agent(load_config(config))
        except UserError as error:
            refuse(error)
        try:
            await run_agent(agent, duration, config)
        except ForeignDatabaseError as error:
            refuse(error)

    configure_logs()
    asyncio.run(monitor())
