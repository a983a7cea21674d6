import json
from pathlib import Path

import typer

from agent.cli import options
from agent.errors import UserError, explain, printable
from agent.status import Status, headline
from agent.times import to_the_second

EXIT_CODES = {"ok": 0, "warning": 1, "critical": 2, "unknown": 3}  # as Nagios has them


def status(
    config: options.Config = None,
    db: options.Database = None,
    as_json: options.Json = False,
) -> None:
    """Show how the running agent is doing. Exits with 0 ok, 1 warning, 2 critical or 3 unknown.

    Example: agent status --config /etc/plc-edge-agent/agent.toml
    """
    try:
        found = _ask(options.database_path(config, db))
        state: str = "critical" if isinstance(found, str) else found["state"]
    except (UserError, OSError) as error:
        found, state = explain(error), "unknown"
    if as_json:
        whole = {"state": state, "problems": [found]} if isinstance(found, str) else found
        print(json.dumps(whole, indent=2))
    elif isinstance(found, str):
        print(f"{state.upper()}: {found}")
    else:
        _print(found)
    raise typer.Exit(EXIT_CODES[state])


def _ask(database: Path) -> Status | str:
    """Or else what is wrong."""
    from agent.status_socket import ask
    from agent.store.lock import is_locked

    try:
        return ask(database)
    except PermissionError:
        raise UserError(f"you may not read {database}. Use sudo, or join its group.") from None
    except OSError as error:
        if not is_locked(database):
            doubt = "" if database.exists() else ", or else it cannot write to that folder"
            return f"no agent is running on {database}{doubt}"
        return f"the agent on {database} does not answer ({error.strerror or error}); see its log"


def _print(found: Status) -> None:
    from agent.cli.tables import print_table
    from agent.sizes import format_size

    print(printable(headline(found)))
    for problem in found["problems"][1:]:
        print(f"  {printable(problem)}")
    store = found["store"]
    waiting = f"scans and alerts waiting in memory: {store['waiting']}, "
    shelved = sum(alert["handling"] == "shelved" for alert in found["open_alerts"])
    dropped = ", ".join(f"{n} {what}" for what, n in store["dropped"].items() if n)
    print(
        f"\nGateway {found['gateway']}, running since {to_the_second(found['started'])}. "
        f"Open alerts: {len(found['open_alerts']) - shelved}, and {shelved} shelved.\n"
        f"Database: {format_size(store['bytes'])} of {format_size(store['most_bytes'])}, "
        f"{waiting * bool(store['failure'])}{dropped or 'nothing'} dropped.\n"
    )
    keys = ("name", "state", "polls", "overruns", "breaks", "bad_tags", "url")
    sources = ([str(source[key]) for key in keys] for source in found["sources"])  # type: ignore[literal-required]
    print_table(("Source", "State", "Polls", "Overruns", "Breaks", "Bad tags", "Address"), sources)
    print()
    areas = (
        (
            area["name"],
            f"{area['rate']:.3g} of {area['planned_rate']:.3g}",
            "" if area["score"] is None else f"{area['score']:.2f} of {area['threshold']:g}",
            area["model"] or "none: only recorded",
        )
        for area in found["areas"]
    )
    print_table(("Area", "Scans a second", "Score", "Model"), areas)
    if found["outputs"]:
        print()
        outputs = (
            (
                o["name"],
                "fails" if o["failure"] else "ok",
                f"{o['sent']}",
                f"{o['waiting']}",
                o["address"],
            )
            for o in found["outputs"]
        )
        print_table(("Output", "State", "Sent", "Waiting", "Address"), outputs)
