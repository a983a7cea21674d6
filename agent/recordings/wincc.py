"""A WinCC log, which has a row for each tag and time."""

from agent.recordings.table import Table

COLUMNS = ("VarName", "TimeString", "VarValue")
MARKER = "$RT_"  # $RT_OFF$ where logging stopped, and $RT_COUNT$ as a footer
VALID = "1"


def is_wincc(table: Table) -> bool:
    return set(COLUMNS) <= set(table.columns)


def widened(table: Table) -> Table:
    """With a column for each tag. A tag that was not logged at a time is empty there."""
    validities = table.columns.get("Validity", [VALID] * len(table.lines))
    scans: list[dict[str, str]] = []
    lines = []
    rows = zip(table.lines, validities, *(table.columns[name] for name in COLUMNS), strict=True)
    for line, validity, tag, time, value in rows:
        if tag.startswith(MARKER):
            continue
        if not scans or scans[-1]["time"] != time or tag in scans[-1]:
            scans.append({"time": time})
            lines.append(line)
        scans[-1][tag] = value if validity.strip() == VALID else ""
    if not scans:
        raise table.error(0, "the log holds no values")
    names = dict.fromkeys(name for scan in scans for name in scan)
    columns = {name: tuple(scan.get(name, "") for scan in scans) for name in names}
    return Table(table.path, table.delimiter, columns, lines)
