from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from agent.cli import options
from agent.errors import UserError, listing


def train(
    recordings: Annotated[
        list[Path],
        typer.Argument(help="CSV files or the agent's database. Each is a separate run."),
    ],
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    area: options.Area = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Leave this out. May be repeated.")
    ] = None,
    events: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="This column is an event log.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Seeds the training.")] = 0,
    date_order: options.DateOrder = None,
) -> None:
    """Learn normal behaviour from recordings, and write one model file.

    Example: agent train agent.db --out plant.model
    """
    if missing := [package for package in ("torch", "onnx") if not find_spec(package)]:
        raise UserError(
            f"training needs the `train` extra ({listing(missing)} not installed). In a "
            "checkout of the project, run: pip install -c constraints.txt -e '.[train]'"
        )
    if not out.parent.is_dir() or out.is_dir():
        raise UserError(f"cannot write {out}: give a file in a folder that exists")
    if out.resolve() in [path.resolve() for path in recordings]:
        raise UserError(f"--out {out} would overwrite a recording")

    from rich.console import Console
    from rich.progress import track

    from agent.cli.recordings import read_recording
    from agent.model_file import save_model

    runs = [
        run for path in recordings for run in read_recording(path, area, events or (), date_order)
    ]
    if unknown := [name for name in ignore or () if not any(name in run.tags for run in runs)]:
        raise UserError(f"--ignore: no column is named {listing(unknown)}")

    from models.training import train as train_model

    console = Console(stderr=True)
    model = train_model(
        runs, seed, lambda steps, stage: track(steps, stage, console=console), ignore or ()
    ).model
    save_model(model, out)
    print(*model.report, f"Wrote {out}.", sep="\n")
