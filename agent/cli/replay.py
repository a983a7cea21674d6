import json
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli import options
from agent.errors import UserError
from agent.times import MILLISECOND, format_duration

if TYPE_CHECKING:
    from simulators.scorecard import Scorecard

TIMEOUT_WITH_FAULTS = 100 * MILLISECOND  # each lost answer costs this much real time


def replay(
    scenario: options.Scenario = "water",
    protocol: options.Protocol = "modbus",
    seed: options.PlantSeed = 1,
    db: Annotated[
        Path, typer.Option(help="Replaces an earlier replay's.")
    ] = options.REPLAY_DATABASE,
    as_json: Annotated[bool, typer.Option("--json", help="Print the scorecard as JSON.")] = False,
    model: options.PlantModel = None,
    attacks: Annotated[
        Path | None, typer.Option(help="For a recording: a CSV file with start and end.")
    ] = None,
    date_order: options.DateOrder = None,
    faults: options.LinkFaults = None,
    fault_rate: options.FaultRate = 0.01,
) -> None:
    """Attack a simulated plant, and see what the real agent finds.

    Example: agent replay water --protocol opcua --seed 7
    """
    import asyncio
    import logging

    from agent.cli.scenarios import link_faults, open_scenario
    from agent.service.logs import configure_logs
    from simulators.replay import replay as run_replay

    configure_logs(logging.ERROR)
    simulation, model, scans, planned = open_scenario(scenario, seed, model, date_order, attacks)
    if model is None:
        raise UserError(
            f"{scenario} names no model. Make one with `agent train`; give it as --model."
        )
    link = link_faults(faults, fault_rate, seed, TIMEOUT_WITH_FAULTS)
    length = format_duration(scans * simulation.interval)
    print(f"Replaying {length} of {scenario} over {protocol}...", file=sys.stderr)
    card = asyncio.run(run_replay(simulation, scans, model, protocol, db, link))
    if link:
        print(f"The link had {link.struck.total()} faults.", file=sys.stderr)
    if never := planned - len(card.attacks):
        print(f"{never} of the scenario's attacks found no chance to start.", file=sys.stderr)
    if as_json:
        print(json.dumps(card.as_json(), indent=2))
    else:
        _print_scorecard(card)
        print(f"See every alert with: agent alerts --db {shlex.quote(str(db))}")
        print(f"Or in a browser with: agent console --db {shlex.quote(str(db))}")


def _print_scorecard(card: "Scorecard") -> None:
    from agent.cli.tables import print_table

    rows = [
        (
            marked.attack.name.replace(": ", ":\n  "),
            "yes" if marked.alerts else "NO",
            "" if marked.delay is None else format_duration(marked.delay),
            marked.alerts[0]["summary"] if marked.alerts else "",
        )
        for marked in card.attacks
    ]
    rows += [(f"false alarm at\n  {a['started']}", "", "", a["summary"]) for a in card.false_alarms]
    print_table(("Attack", "Found", "Delay", "What was blamed"), rows)
    print(
        f"\nFound {card.detected} of {len(card.attacks)} attacks in {card.scans} scans. "
        f"False alarms: {len(card.false_alarms)}."
    )
