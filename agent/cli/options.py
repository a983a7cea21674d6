"""Options that several commands share."""

import sys
import time
from pathlib import Path
from typing import Annotated, Literal

import typer

from agent.errors import UserError
from agent.times import parse_duration, parse_iso

USUAL_CONFIG = Path("agent.toml")
REPLAY_DATABASE = Path("replay.db")


def _duration(text: str) -> int:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from error


def _time(text: str) -> int:
    for parse in (parse_iso, lambda text: time.time_ns() // 1_000 - parse_duration(text)):
        try:
            return parse(text)
        except ValueError:
            continue
    raise typer.BadParameter(f"write {text!r} like 2026-03-01T14:00 (UTC), or like 2h for 2h ago")


Config = Annotated[
    Path | None, typer.Option("--config", help="The config that names the database.")
]
Database = Annotated[Path | None, typer.Option("--db", help="The database.")]
Area = Annotated[str | None, typer.Option(help="The area, where there are several.")]
Since = Annotated[
    int | None,
    typer.Option(parser=_time, metavar="TIME", help="From this ISO 8601 time, or 2h for 2h ago."),
]
Until = Annotated[int | None, typer.Option(parser=_time, metavar="TIME", help="Up to this time.")]
Duration = Annotated[
    int | None, typer.Option(parser=_duration, metavar="TIME", help="Stop after, say, 30s or 2h.")
]
DateOrder = Annotated[
    Literal["dmy", "mdy"] | None,
    typer.Option(help="Whether day or month comes first, where a file leaves that open."),
]
Scenario = Annotated[str, typer.Argument(help="water, paper, a TOML scenario, or a CSV recording.")]
Protocol = Annotated[Literal["modbus", "opcua"], typer.Option(help="How the plant is served.")]
PlantSeed = Annotated[int, typer.Option("--seed", help="Seeds the plant's choices and noise.")]
PlantModel = Annotated[
    Path | None, typer.Option("--model", help="The model, if the scenario names none.")
]


def check_range(since: int | None, until: int | None) -> None:
    if since is not None and until is not None and since > until:
        raise UserError("--since is later than --until")


def database_path(config: Path | None, db: Path | None) -> Path:
    """With neither option: that of agent.toml in this folder, or else the last replay's."""
    if config and db:
        raise UserError("give --config or --db, not both")
    if db:
        return db
    if config or USUAL_CONFIG.is_file():
        from agent.config.schema import load_config

        return load_config(config or USUAL_CONFIG).store.path
    if REPLAY_DATABASE.is_file():
        print(f"Reading {REPLAY_DATABASE}, from the last replay.", file=sys.stderr)
        return REPLAY_DATABASE
    raise UserError("say which database to read, with --config FILE or --db FILE")
