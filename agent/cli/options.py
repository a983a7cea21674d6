"""Options that several commands share."""

import os
import pwd
import sys
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

import typer

from agent.config.file import SERVICE_CONFIG, store_path
from agent.errors import UserError
from agent.times import from_datetime, parse_duration

USUAL_CONFIG = Path("agent.toml")
REPLAY_DATABASE = Path("replay.db")


def duration(text: str) -> int:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from error


def parse_time(text: str, zone: ZoneInfo | None = None, is_end: bool = False) -> int:
    """As an end, a date includes its whole day."""
    with suppress(ValueError):
        moment = datetime.fromisoformat(text.strip())
        if is_end and len(text.strip()) <= len("2026-03-01"):
            moment = datetime.combine(moment, datetime.max.time())
        return from_datetime(moment.replace(tzinfo=moment.tzinfo or zone))
    with suppress(ValueError):
        return time.time_ns() // 1_000 - parse_duration(text)
    raise typer.BadParameter(f"write {text!r} like 2026-03-01T14:00, or like 2h for 2h ago")


def _time(text: str) -> int:
    return parse_time(text)


def _end(text: str) -> int:
    return parse_time(text, is_end=True)


def _zone(text: str) -> ZoneInfo:
    try:
        return ZoneInfo(text)
    except (KeyError, ValueError, OSError):
        raise typer.BadParameter(f"write {text!r} like Europe/Berlin, or UTC") from None


Config = Annotated[
    Path | None, typer.Option("--config", help="The config that names the database.")
]
Database = Annotated[Path | None, typer.Option("--db", help="The database.")]
Area = Annotated[str | None, typer.Option(help="The area, where there are several.")]
Kind = Annotated[Literal["event", "sensor", "source"] | None, typer.Option(help="Only this kind.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Who = Annotated[str | None, typer.Option("--by", help="Your name, if the login is shared.")]
Since = Annotated[
    int | None,
    typer.Option(parser=_time, metavar="TIME", help="From this ISO 8601 time, or 2h for 2h ago."),
]
Until = Annotated[int | None, typer.Option(parser=_end, metavar="TIME", help="Up to this time.")]
Duration = Annotated[
    int | None, typer.Option(parser=duration, metavar="TIME", help="Stop after, say, 30s or 2h.")
]
DateOrder = Annotated[
    Literal["dmy", "mdy"] | None,
    typer.Option(help="Whether day or month comes first, where a file leaves that open."),
]
Zone = Annotated[
    ZoneInfo | None,
    typer.Option(
        "--timezone", parser=_zone, metavar="ZONE", help="Of times without one, like Europe/Berlin."
    ),
]
Interval = Annotated[
    int | None,
    typer.Option(parser=duration, metavar="TIME", help="Bring a file to a scan this often."),
]
Hold = Annotated[
    int | None,
    typer.Option(parser=duration, metavar="TIME", help="The longest that a logged value is held."),
]
Recordings = Annotated[
    list[Path], typer.Argument(help="CSV files or the agent's database. Each is a separate run.")
]
ModelOut = Annotated[Path, typer.Option("--out", help="The model file to write.")]
TagConfig = Annotated[
    Path | None,
    typer.Option(
        "--config", help="Take the area's tags, columns and state names from this config."
    ),
]
From = Annotated[
    str | None, typer.Option("--since", metavar="TIME", help="Use only what is later.")
]
To = Annotated[
    str | None, typer.Option("--until", metavar="TIME", help="Use only what is earlier.")
]
Exclude = Annotated[
    list[str] | None, typer.Option(metavar="FROM..TO", help="Leave this time out. Repeatable.")
]
WithAlerts = Annotated[
    bool, typer.Option("--with-alerts", help="Keep a database's periods with alerts.")
]
Scenario = Annotated[
    str,
    typer.Argument(help="water, blender, paper, random-N, a TOML scenario, or a CSV recording."),
]
Protocol = Annotated[
    Literal["modbus", "modbus-rtu", "modbus-rtu-tcp", "opcua"],
    typer.Option(help="How the plant is served."),
]
PlantSeed = Annotated[int, typer.Option("--seed", help="Seeds the plant's choices and noise.")]
PlantModel = Annotated[
    Path | None, typer.Option("--model", help="The model, if the scenario names none.")
]
LinkFaults = Annotated[
    str | None,
    typer.Option(
        "--faults",
        metavar="KINDS",
        help="Damage the link: all, or some of late,lost,short,duplicated,garbled,reset,restart.",
    ),
]
FaultRate = Annotated[float, typer.Option(min=0, max=1, help="The share of answers with a fault.")]


def actor(name: str | None) -> str:
    """For the audit trail, which keeps the login whatever name is given."""
    login = str(os.getuid())
    with suppress(KeyError):
        login = pwd.getpwuid(os.getuid()).pw_name
    login = os.environ.get("SUDO_USER", login) if login == "root" else login
    return f"{name} ({login})" if name else login


def check_range(since: int | None, until: int | None) -> None:
    if since is not None and until is not None and since > until:
        raise UserError("--since is later than --until")


def database_path(config: Path | None, db: Path | None) -> Path:
    """With neither option: that of agent.toml in this folder, the last replay's, or else the
    installed service's."""
    if config and db:
        raise UserError("give --config or --db, not both")
    if db:
        return db
    found = config or next(
        filter(Path.is_file, (USUAL_CONFIG, REPLAY_DATABASE, SERVICE_CONFIG)), None
    )
    if found is None:
        raise UserError("say which database to read, with --config FILE or --db FILE")
    if found is REPLAY_DATABASE:
        print(f"Reading {REPLAY_DATABASE}, from the last replay.", file=sys.stderr)
        return REPLAY_DATABASE
    return store_path(found)
