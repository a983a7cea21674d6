"""How the running agent is doing. `status`, the metrics, MQTT and systemd all say this."""

from collections.abc import Iterator
from typing import Literal, TypedDict

State = Literal["ok", "warning", "critical"]


class SourceStatus(TypedDict):
    name: str
    url: str
    state: Literal["connecting", "up", "down"]
    cause: str | None
    polls: int
    overruns: int
    breaks: int
    bad_tags: int


class AreaStatus(TypedDict):
    name: str
    scans: int
    rate: float  # scans a second, of late
    planned_rate: float
    model: str | None
    score: float | None  # of the sensors, in the last scan
    threshold: float | None
    event_probability: float | None  # of the last event


class AlertStatus(TypedDict):
    kind: str
    origin: str
    started: str
    summary: str
    handling: str  # "unacknowledged", "acknowledged" or "shelved"


class StoreStatus(TypedDict):
    path: str
    bytes: int
    most_bytes: int
    failure: str | None
    is_disk_short: bool
    set_aside: str | None
    waiting: int
    dropped: dict[str, int]


class OutputStatus(TypedDict):
    name: str
    address: str
    failure: str | None
    waiting: int
    sent: int


class Facts(TypedDict):
    gateway: str
    started: str
    sources: list[SourceStatus]
    areas: list[AreaStatus]
    open_alerts: list[AlertStatus]
    store: StoreStatus
    outputs: list[OutputStatus]
    warnings: list[str]


class Status(Facts):
    state: State
    problems: list[str]  # the worst first


def assess(facts: Facts) -> Status:
    critical, lesser = list(critical_problems(facts)), list(warnings(facts))
    state: State = "critical" if critical else "warning" if lesser else "ok"
    return Status(**facts, state=state, problems=critical + lesser)


def headline(status: Status) -> str:
    sources, areas = status["sources"], status["areas"]
    read = sum(source["state"] == "up" for source in sources)
    scored = sum(bool(area["model"]) for area in areas)
    counts = f"reading {read} of {len(sources)} sources, scoring {scored} of {len(areas)} areas"
    first, *others = status["problems"] or [counts]
    return f"{status['state'].upper()}: {first}" + f" (and {len(others)} more)" * bool(others)


def critical_problems(facts: Facts) -> Iterator[str]:
    alerts = facts["open_alerts"]
    for alert in alerts:
        if alert["kind"] != "source" and alert["handling"] == "unacknowledged":
            yield f"open {alert['kind']} alert in {alert['origin']}: {alert['summary']}"
    handled = {
        a["origin"] for a in alerts if a["kind"] == "source" and a["handling"] != "unacknowledged"
    }
    for source in facts["sources"]:
        if source["state"] == "down" and source["name"] not in handled:
            yield f"{source['name']} cannot be read: {source['cause']}"
    if failure := facts["store"]["failure"]:
        yield f"the database cannot be written: {failure}"


def warnings(facts: Facts) -> Iterator[str]:
    down = {source["name"] for source in facts["sources"] if source["state"] == "down"}
    for alert in facts["open_alerts"]:
        if alert["handling"] == "acknowledged":
            yield f"acknowledged, and still open: {alert['summary']}"
        elif (
            alert["kind"] == "source"
            and alert["origin"] not in down
            and alert["handling"] != "shelved"
        ):
            yield alert["summary"]
    for output in facts["outputs"]:
        if output["failure"]:
            yield f"output {output['name']} fails: {output['failure']}"
    if aside := facts["store"]["set_aside"]:
        yield f"a damaged database was set aside as {aside}; move or delete it"
    if facts["store"]["is_disk_short"]:
        yield "the disk is nearly full, so less is kept than max_size allows"
    yield from facts["warnings"]
