from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli import options
from agent.errors import UserError, listing

if TYPE_CHECKING:
    from agent.detection.layout import TagKind


def train(
    recordings: options.Recordings,
    out: options.ModelOut,
    area: options.Area = None,
    config: options.TagConfig = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Leave this, or a glob, out. Repeatable."),
    ] = None,
    events: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="This column is an event log.")
    ] = None,
    kind: Annotated[
        list[str] | None,
        typer.Option(metavar="TAG=KIND", help="analog, discrete, constant, counter or drifting."),
    ] = None,
    since: options.From = None,
    until: options.To = None,
    exclude: options.Exclude = None,
    with_alerts: options.WithAlerts = False,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Seeds the training.")] = 0,
    date_order: options.DateOrder = None,
    zone: options.Zone = None,
    interval: options.Interval = None,
    hold: options.Hold = None,
) -> None:
    """Learn normal behaviour from recordings, and write one model file.

    Example: agent train agent.db --out plant.model --since 14d
    """
    if missing := [package for package in ("torch", "onnx") if not find_spec(package)]:
        raise UserError(
            f"training needs the `train` extra ({listing(missing)} not installed). In a "
            "checkout of the project, run: pip install -c constraints.txt -e '.[train]'"
        )
    from rich.console import Console
    from rich.progress import track

    from agent.cli.normal import read_normal, require_writable, selection
    from agent.cli.recordings import with_tags
    from agent.config.patterns import matches
    from agent.config.schema import load_config
    from agent.detection.layout import TagKind
    from agent.model_file import save_model
    from agent.recordings.options import Options
    from models.layout import Hints
    from models.limits import require_size

    require_writable(out, recordings)
    tags = []
    if config:
        loaded = load_config(config)
        area, tags = loaded.area(area).name, loaded.tags_of(loaded.area(area))
    own = {tag.name for tag in tags}
    ignored: dict[str, str] = {}  # by which glob

    def wants(tag: str) -> bool:
        ignored.update((tag, glob) for glob in ignore or () if matches(tag, glob))
        return tag not in ignored and (tag in own or not config)

    logs = [*(events or ()), *(tag.name for tag in tags if tag.is_log)]
    reading = Options(
        logs,
        wants,
        date_order=date_order,
        zone=zone,
        interval=interval,
        hold=hold,
        require_size=require_size,
    )
    chosen = selection(since, until, exclude, zone)
    normal = read_normal(recordings, area, with_tags(reading, tags), chosen, with_alerts)
    if unknown := [glob for glob in ignore or () if not any(matches(t, glob) for t in ignored)]:
        raise UserError(f"--ignore: no column is named {listing(unknown)}")
    found = list(dict.fromkeys(tag for run in normal.runs for tag in run.tags))
    kinds = {tag.name: TagKind.DISCRETE for tag in tags if tag.is_discrete}
    kinds |= {
        tag.name: TagKind.ANALOG
        for tag in tags
        if "kind" in tag.model_fields_set and tag.kind == "analog"
    }
    left_out = dict.fromkeys(ignored, "it is ignored")
    left_out |= {
        t.name: "no recording has it; see `column`"
        for t in tags
        if t.name not in (*found, *ignored)
    }
    hints = Hints(left_out, kinds | _kinds(kind or (), found), normal.words)

    from models.training import train as train_model

    console = Console(stderr=True)
    model = train_model(
        normal.runs, seed, lambda steps, stage: track(steps, stage, console=console), hints
    ).model
    save_model(model, out)
    print(*model.report, f"Wrote {out}.", sep="\n")


def _kinds(assignments: Sequence[str], tags: Sequence[str]) -> dict[str, "TagKind"]:
    from agent.config.patterns import matches
    from agent.detection.layout import TagKind

    kinds: dict[str, TagKind] = {}
    known = [kind for kind in TagKind if kind is not TagKind.LOG]
    for glob, _, kind in (assignment.rpartition("=") for assignment in assignments):
        if kind not in known or not glob:
            raise UserError(f"--kind takes TAG=KIND, with one of {', '.join(known)}")
        if not (matching := [tag for tag in tags if matches(tag, glob)]):
            raise UserError(f"--kind: no tag matches {glob}")
        kinds |= dict.fromkeys(matching, TagKind(kind))
    return kinds
