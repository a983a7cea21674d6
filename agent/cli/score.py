import sys
from pathlib import Path
from typing import Annotated

import typer

from agent.cli import options
from agent.errors import UserError


def score(
    model: Annotated[Path, typer.Argument(help="A model from `agent train`.")],
    recording: Annotated[Path, typer.Argument(help="A CSV file or the agent's database.")],
    area: options.Area = None,
    config: Annotated[
        Path | None, typer.Option(help="Take the area's thresholds and delays from this config.")
    ] = None,
    date_order: options.DateOrder = None,
) -> None:
    """Score a recording as `run` would have, and print a CSV row for each time.

    Example: agent score plant.model march.csv > scores.csv
    """
    from agent.cli.recordings import read_recording
    from agent.config.schema import load_config
    from agent.detection.layout import TagKind
    from agent.detection.monitor import Monitor
    from agent.detection.settings import Settings
    from agent.model_file import load_model
    from agent.recordings.scores import write_scores
    from agent.scans import usual_interval

    loaded = load_model(model)
    layout = loaded.layout
    settings = load_config(config).area(area).settings(layout.interval) if config else Settings()
    runs = read_recording(recording, area, layout.names(TagKind.LOG), date_order, layout.names())
    for run in runs:
        if why := loaded.mismatch(run.tags, run.logs, usual_interval([run])):
            raise UserError(f"{model} does not fit {recording}: {why}")
    write_scores(Monitor("", loaded, settings), runs, sys.stdout)
