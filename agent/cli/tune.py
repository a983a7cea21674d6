import json
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from agent.cli import options
from agent.errors import UserError

_BUDGET = re.compile(r"(\d+(?:\.\d+)?)(?:\s*/\s*(hour|day|week|month))?")
_DAYS = {"hour": 1 / 24, "day": 1, None: 1, "week": 7, "month": 30}


def _per_day(text: str) -> float:
    if not (match := _BUDGET.fullmatch(text.strip())):
        raise typer.BadParameter("write it like 2, for each day, or like 1/week")
    return float(match[1]) / _DAYS[match[2]]


def tune(
    config: Annotated[Path, typer.Option(help="The config file.")] = options.USUAL_CONFIG,
    area: options.Area = None,
    db: Annotated[Path | None, typer.Option(help="Another database than the config's.")] = None,
    since: options.Since = None,
    until: options.Until = None,
    budget: Annotated[
        float | None,
        typer.Option(parser=_per_day, metavar="ALERTS", help="Propose settings for 2, or 1/week."),
    ] = None,
    keys: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Try a key, like sensors.on_delay=5."),
    ] = None,
    mute: Annotated[
        list[str] | None, typer.Option(metavar="TAG", help="Try without this tag.")
    ] = None,
    apply: Annotated[
        bool, typer.Option("--apply", help="Write the settings to the config.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Score the history again, and show what other settings would have alerted on.

    Example: agent tune --since 14d --budget 1/week --apply
    """
    from agent.cli.tuning import print_study
    from agent.config.editing import Edit
    from agent.config.schema import load_config
    from agent.store.database import reading
    from agent.tuning.study import study, subject_in

    options.check_range(since, until)
    if apply and budget is None and not keys and not mute:
        raise UserError("there is nothing to apply. Give --budget, --set or --mute.")
    own = load_config(config).area(area)
    if not own.model:
        raise UserError(f"area {own.name!r} has no model to tune. Make one with `agent train`.")
    changes: dict[str, Any] = dict(map(_assignment, keys or ()))
    changes |= {"muted": list(dict.fromkeys([*own.muted, *mute]))} if mute else {}
    tried = Edit(config, own.name, changes).config
    print("Scoring the history again; --since makes that shorter...", file=sys.stderr)
    with reading(db or tried.store.path) as database:
        result = study(database, subject_in(tried, own.name), since, until, budget)
    if budget and budget * result.forecast.days < 1:
        print("Warning: the history is too short to tell that budget from none.", file=sys.stderr)
    changes |= result.proposed or {}
    is_applied = apply and result.proposed is not None and bool(changes)
    if is_applied:
        Edit(config, own.name, changes).save()
    if as_json:
        print(json.dumps(result.as_json() | {"changes": changes, "applied": is_applied}, indent=2))
    else:
        print_study(result, changes)
        if is_applied:
            print(
                f"\nWrote {config}. To put it in force: systemctl reload plc-edge-agent, or SIGHUP."
            )
        elif changes and result.proposed is not None:
            print("\nAdd --apply to write this to the config.")
    if result.proposed is None:
        raise UserError(
            "no setting keeps to that budget. Mute the noisiest tags, or train on newer data."
        )


def _assignment(text: str) -> tuple[str, Any]:
    key, is_whole, value = (part.strip() for part in text.partition("="))
    if not is_whole or key in ("name", "tags"):
        raise UserError("--set takes a setting of an area, like --set sensors.on_delay=5")
    try:
        return key, json.loads(value)
    except ValueError:
        return key, value
