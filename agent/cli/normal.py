"""Reading what is to be taken as normal, for `train` and `recalibrate`."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from zoneinfo import ZoneInfo

from agent.cli import options as cli
from agent.cli.recordings import Opened, open_recording
from agent.errors import UserError, listing
from agent.recordings.options import Options
from agent.recordings.periods import ALWAYS, Period, Selection
from agent.scans import Block, join


@dataclass
class Normal:
    """Recordings of normal operation, in memory."""

    runs: list[Block] = field(default_factory=list)
    words: dict[str, dict[str, float]] = field(default_factory=dict)


def read_normal(
    paths: Sequence[Path],
    area: str | None,
    options: Options,
    chosen: Selection,
    with_alerts: bool,
    check: Callable[[Opened], Iterable[Block]] = lambda opened: opened.blocks,
) -> Normal:
    """A run for each file; or, from a database, for each set of tags that the area has had."""
    normal, values = Normal(), 0
    for path in paths:
        known = replace(options, states={**options.states, **normal.words})
        if chosen.within != ALWAYS or options.interval:
            # Only a part of the file counts, so its size foretells nothing.
            known = replace(known, require_size=lambda tags, _: options.require_size(tags, 0))
        with open_recording(path, area, known, chosen.within) as opened:
            alerts = () if with_alerts else opened.alert_periods()
            by_user, by_alerts = replace(chosen), Selection(without=alerts)
            blocks = []
            for block in by_alerts.of(by_user.of(check(opened))):
                blocks.append(block)
                options.require_size(block.tags, values := values + block.values.size)
        if chosen != Selection() and (opened.file or chosen.without):
            print(f"  Left out {by_user.left_out} scans, as asked.", file=sys.stderr)
        if by_alerts.left_out:
            left_out = f"  Left out {by_alerts.left_out} scans around alerts"
            print(f"{left_out}; --with-alerts keeps them.", file=sys.stderr)
        normal.words |= opened.file.made_up if opened.file else {}
        normal.runs += (join(list(run)) for _, run in groupby(blocks, lambda b: (b.tags, b.logs)))
    if not normal.runs:
        raise UserError(f"no scans of {listing(map(str, paths))} are left to learn from")
    return normal


def selection(
    since: str | None, until: str | None, exclude: list[str] | None, zone: ZoneInfo | None
) -> Selection:
    def period(start: str | None, end: str | None) -> Period:
        first = cli.parse_time(start, zone) if start else ALWAYS[0]
        last = cli.parse_time(end, zone, is_end=True) if end else ALWAYS[1]
        if first > last:
            raise UserError(f"{start} is later than {end}")
        return first, last

    if wrong := [text for text in exclude or () if ".." not in text]:
        raise UserError(f"write --exclude like 2026-03-01T14:00..2026-03-01T16:00, not {wrong[0]}")
    excluded = (period(*text.split("..", 1)) for text in exclude or ())
    return Selection(period(since, until), tuple(excluded))


def require_writable(out: Path, recordings: Sequence[Path]) -> None:
    if not out.parent.is_dir() or out.is_dir():
        raise UserError(f"cannot write {out}: give a file in a folder that exists")
    if out.resolve() in [path.resolve() for path in recordings]:
        raise UserError(f"--out {out} would overwrite a recording")
