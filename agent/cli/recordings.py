"""A recording argument: a CSV file or the agent's database."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from sqlite_utils import Database

from agent.config.sources import TagConfig
from agent.detection.layout import TagKind
from agent.detection.model import Model
from agent.errors import UserError, listing
from agent.recordings.options import Options
from agent.recordings.periods import ALWAYS, Period
from agent.recordings.reader import CsvRecording, open_csv
from agent.scans import Block, rejoin, usual_interval
from agent.store.alerts import attack_periods
from agent.store.blocks import StoredArea
from agent.store.database import is_database, reading

LEAD_SCANS = 60  # before an alert, that are left out with it


@dataclass(frozen=True)
class Opened:
    path: Path
    blocks: Iterable[Block]
    file: CsvRecording | None = None
    alert_periods: Callable[[], tuple[Period, ...]] = tuple


@contextmanager
def open_recording(
    path: Path, area: str | None, options: Options, within: Period = ALWAYS
) -> Iterator[Opened]:
    """It says what it read."""
    if is_database(path):
        with reading(path) as db:
            stored = StoredArea(db, area)
            print(f"Reading area {stored.name} of {path}.", file=sys.stderr)
            since, until = (None if end in ALWAYS else end for end in within)
            blocks = (block.only(options.wants) for block in rejoin(stored.blocks(since, until)))
            yield Opened(path, blocks, alert_periods=lambda: alert_periods(db, stored, since))
    else:
        with open_csv(path, options) as file:
            print(*file.account(), sep="\n", file=sys.stderr)
            yield Opened(path, file.blocks(), file)


def alert_periods(db: Database, stored: StoredArea, since: int | None) -> tuple[Period, ...]:
    first = list(islice(rejoin(stored.blocks(since), 10), 1))
    return tuple(
        attack_periods(db, stored.name, LEAD_SCANS * usual_interval(first) if first else 0)
    )


def with_tags(options: Options, tags: Sequence[TagConfig]) -> Options:
    """What a config knows of an area's tags."""
    return replace(
        options,
        tag_of_column={tag.column: tag.name for tag in tags if tag.column},
        states={
            tag.name: {word.casefold(): float(number) for number, word in tag.label.states.items()}
            for tag in tags
        },
    )


def for_model(options: Options, model: Model) -> Options:
    layout = model.layout
    words = {tag.name: dict(tag.words) for tag in layout.tags if tag.words}
    return replace(
        options,
        logs=layout.names(TagKind.LOG),
        wants=set(layout.names()).__contains__,
        states={**options.states, **words},
        interval=layout.interval,
        is_finer_kept=not model.sensors,
    )


def fitting(model: Model, name: Path, opened: Opened) -> Iterator[Block]:
    """The blocks, unless the model cannot score them."""

    def require(why: str | None) -> None:
        if why:
            raise UserError(f"{name} does not fit {opened.path}: {why}")

    if file := opened.file:
        interval = max(file.interval, file.own_interval if model.sensors else 0)
        require(model.mismatch(file.tags, file.logs, interval, file.worded))
        worded = {tag.name for tag in model.layout.tags if tag.words}
        if unknown := [tag for tag in file.made_up if tag not in worded]:
            require(
                f"the states of {listing(unknown)} are words, such as "
                f"{list(file.made_up[unknown[0]])[-1]!r}. Give a --config with their `names`"
            )
    for block in opened.blocks:
        if not file:
            require(
                model.mismatch(block.tags, block.logs, usual_interval([block]) * (len(block) > 9))
            )
        yield block
