"""What `alerts` prints."""

import csv
import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from agent.cli.tables import print_table
from agent.errors import printable
from agent.handling.following import follow
from agent.handling.grouping import Line, lines
from agent.store.alerts import AlertRow, Filter
from agent.times import to_the_second

CSV_COLUMNS = (
    *("id", "area", "kind", "started", "ended", "acknowledged", "tags", "summary"),
    *("priority", "group", "acknowledged_by", "outcome", "note", "shelf"),
)


def print_lines(found: Sequence[AlertRow], most: int, with_floods: bool) -> None:
    if not found:
        print("No alerts.")
        return
    listed = lines(found[-most:], with_floods)
    print_table(
        ("ID", "Started", "Lasted", "Priority", "State", "Area", "What happened"),
        (row for line in listed for row in _rows(line)),
    )
    if len(found) > most:
        print(f"These are the newest {most}. For older ones, give --limit or --until.")
    if any(line.is_flood for line in listed):
        print("--each lists the alerts of a flood.")


def _rows(line: Line) -> Iterator[tuple[str, ...]]:
    first, last = line.alerts[0], line.alerts[-1]
    if line.is_flood:
        ids, started = f"{first['id']}-{last['id']}", to_the_second(first["started"])
        yield ids, started, line.lasted, line.priority, line.state, line.areas, line.flood_summary
        return
    for alert in line.alerts:
        own, is_first = Line([alert]), alert is first
        yield (
            f"{alert['id']}" if is_first else f"+ {alert['id']}",
            to_the_second(alert["started"]),
            own.lasted,
            line.priority if is_first else "",
            own.state,
            own.areas if is_first else "",
            f"{alert['kind']}: {alert['summary']}",
        )


def print_csv(found: Sequence[AlertRow]) -> None:
    from agent.recordings.cells import SEVERAL, as_text

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(CSV_COLUMNS)
    for alert in found:
        cells = alert | {"tags": SEVERAL.join(alert["tags"])}
        writer.writerow(as_text(str(cells[column] or "")) for column in CSV_COLUMNS)


def print_summary(counts: dict[str, list[dict[str, Any]]]) -> None:
    if not counts["days"]:
        print("No alerts.")
    for rows in filter(None, counts.values()):
        cells = ([str(cell) for cell in row.values()] for row in rows)
        print_table([name.capitalize() for name in rows[0]], cells, wrapped=0)
        print()


def print_news(path: Path, wanted: Filter, earlier: int, as_json: bool) -> None:
    with suppress(KeyboardInterrupt):
        for alert in follow(path, wanted, earlier):
            time, what = (
                (alert["ended"], "closed") if alert["ended"] else (alert["started"], "opened")
            )
            priority = alert["priority"] + " shelved" * bool(alert["shelf"])
            text = (
                f"{to_the_second(time)} {what} {alert['id']} {priority} "
                f"{alert['area'] or '-'} {alert['kind']}: {alert['summary']}"
            )
            print(json.dumps(alert) if as_json else printable(text), flush=True)
