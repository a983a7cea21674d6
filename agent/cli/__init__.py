"""The `agent` command. Each command imports what it needs when it runs, to start quickly."""

import io
import os
import sys
from typing import Annotated

import typer

from agent.cli import (
    ack,
    alerts,
    audit,
    check,
    console,
    export,
    init,
    probe,
    recalibrate,
    replay,
    run,
    score,
    shelve,
    show,
    simulate,
    status,
    train,
    trust,
    tune,
)
from agent.errors import UserError, explain

app = typer.Typer(
    help="An attack monitor for PLCs. Try it with: agent replay",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    replay.replay,
    simulate.simulate,
    init.init,
    probe.probe,
    trust.trust,
    check.check,
    run.run,
    train.train,
    recalibrate.recalibrate,
    score.score,
    tune.tune,
    status.status,
    alerts.alerts,
    show.show,
    ack.ack,
    shelve.shelve,
    shelve.unshelve,
    audit.audit,
    console.console,
    export.export,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("plc-edge-agent"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None: ...


def main() -> None:
    # The arrays are small, so more threads only spin. This must come before numpy's import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # whatever the locale, as the reader expects
    try:
        app(prog_name="agent")
    except (UserError, OSError) as error:
        sys.exit(f"agent: {explain(error)}")
