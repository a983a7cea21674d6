"""Looking into alerts with a day's history and with a year's, and what that does to the scans."""

import shutil
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np

from agent.config.store import StoreConfig
from agent.detection.monitor import Monitor
from agent.detection.settings import Settings
from agent.model_file import load_model
from agent.scans import join, rejoin
from agent.sizes import format_size
from agent.status_socket import ask
from agent.store.blocks import StoredArea
from agent.store.database import reading
from agent.store.setups import make_setup
from agent.store.writing.custody import Custody
from agent.store.writing.records import Notice, Scanned
from agent.times import MILLISECOND
from benchmarks.command import AGENT
from benchmarks.table import Setup, Table
from simulators.plant import Plant
from simulators.scenario import load_scenario

SCANS = 2_400  # of one stretch, which has 8 alerts and is repeated
STRETCHES = {"day": 36, "year": 13_140}
STRETCHES_WITH_SCANS = 1_000  # what the default max_size has room for
PORTS = {"day": 28_471, "year": 28_472, "plant": 28_473}
PREVIEW = "A preview of an hour"
ROUNDS = 9
BUSY_SECONDS = 60


def tables(setup: Setup) -> Iterator[Table]:
    _record_stretch(setup.work / "stretch.db")
    paths = {name: setup.work / f"{name}.db" for name in STRETCHES}
    with ExitStack() as stack:
        asks = {}
        for name, path in paths.items():
            newest = _repeat(setup.work / "stretch.db", path, STRETCHES[name])
            stack.enter_context(
                _started("console", "--db", path, "--listen", f"127.0.0.1:{PORTS[name]}")
            )
            asks[name] = _asks(path, PORTS[name], newest - 6)
        size = format_size(paths["year"].stat().st_size)
        rows = (_compare(what, asks["day"][what], asks["year"][what]) for what in asks["day"])
        yield Table(
            f"A day, and a year of {newest:,} alerts in {size}", ("", "Day", "Year", "Ratio"), rows
        )
        # The running agent's area has no model to preview.
        busy = asks["year"] | {PREVIEW: asks["day"][PREVIEW]}
        row = _disturbance(setup.work, paths["year"], list(busy.values()))
        yield Table("While the agent runs", ("Queries and actions", "Scans", "Missed"), [row])


def _asks(path: Path, port: int, alert: int) -> dict[str, Callable[[], object]]:
    def command(text: str) -> None:
        words = text.replace("ID", str(alert)).split()
        subprocess.run([*AGENT, *words, "--db", path], check=True, capture_output=True)

    def page(target: str, form: bytes | None = None) -> None:
        site = f"http://127.0.0.1:{port}"
        request = Request(site + target.replace("ID", str(alert)), form, {"Origin": site})
        with build_opener(ProxyHandler({})).open(request) as answer:
            answer.read()

    commands = (
        "alerts",
        "alerts --tag FT101",
        "alerts --state open",
        "alerts --summary",
        "show ID",
        "ack ID",
    )
    pages = ("/", "/alerts", "/alerts?kind=source", "/alerts/ID", "/shelves", "/thresholds")
    return {
        **{f"`agent {text}`": partial(command, text) for text in commands},
        **{f"`{target}`": partial(page, target) for target in pages},
        PREVIEW: partial(page, "/thresholds", b"area=plant&last=1h"),
    }


def _compare(what: str, *calls: Callable[[], object]) -> tuple[str, ...]:
    def seconds(call: Callable[[], object]) -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    day, year = map(median, zip(*(map(seconds, calls) for _ in range(ROUNDS)), strict=True))
    return what, f"{day * 1000:.0f} ms", f"{year * 1000:.0f} ms", f"{year / day:.2f}"


def _disturbance(work: Path, path: Path, asks: list[Callable[[], object]]) -> tuple[int, int, int]:
    config = work / "agent.toml"
    with _started("simulate", "--port", PORTS["plant"], "--write-config", config):
        text = config.read_text().replace('"1s"', '"100ms"').partition("[[area]]")[0]
        config.write_text(f'{text}\n[[area]]\nname = "live"\n[store]\npath = "{path}"\n')
        with _started("run", "--config", config):
            end, count = time.monotonic() + BUSY_SECONDS, 0
            while time.monotonic() < end:
                asks[count % len(asks)]()
                count += 1
            overruns = ask(path)["sources"][0]["overruns"]
    with reading(path) as db:
        times = join(list(StoredArea(db, "live").blocks())).times
    gaps = np.round(np.diff(times) / (100 * MILLISECOND)).clip(1) - 1
    return count, len(times), max(int(gaps.sum()), overruns)


@contextmanager
def _started(*arguments: object) -> Iterator[None]:
    with subprocess.Popen([*AGENT, *map(str, arguments)], stderr=subprocess.PIPE) as process:
        try:
            assert process.stderr
            process.stderr.readline()
            yield
        finally:
            process.terminate()


def _record_stretch(path: Path) -> None:
    """With a commit for every two scans, as on the wall clock."""
    scenario = load_scenario("water")
    assert scenario.model
    model, plant = load_model(scenario.model), Plant(scenario, 1)
    setup = make_setup("plant", scenario.model, model, plant.interval, Settings(), {})
    monitor = Monitor("plant", model, Settings())
    with closing(Custody(StoreConfig(path=path), "run", 0)) as custody:
        custody.open()
        for number, block in enumerate(rejoin(islice(plant.scans(), SCANS), 2)):
            outcome = monitor.feed(block)
            scanned = Scanned("plant", block, 2 * number * plant.interval, outcome.verdicts, setup)
            notices = [Notice(f"{a.kind}{a.started}-", "changed", a) for a in outcome.changes]
            custody.commit([scanned], notices)


def _repeat(stretch: Path, path: Path, count: int) -> int:
    """Only the newest copy's arrays have the right times. Returns the last alert's id."""
    shutil.copy(stretch, path)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("ATTACH ? AS one", [str(stretch)])
        size = {
            t: db.execute(f"SELECT max(id) FROM {t}").fetchone()[0]
            for t in ("alerts", "blocks", "verdicts")
        }
        for table in size:
            db.execute(f"DELETE FROM main.{table}")
            moved = {
                "id": f"id + :n * {size[table]}",
                "uid": "uid || :n",
                "group": f'"group" + :n * {size["alerts"]}',
                "block": f"block + :n * {size['blocks']}",
                "first_verdict": f"first_verdict + :n * {size['verdicts']}",
                "runtime": f"runtime + :n * {SCANS * 10**6}",
            } | {
                name: f"strftime('%Y-%m-%dT%H:%M:%fZ', {name}, :shift)"
                for name in ("time", "started", "ended", "earliest", "latest")
            }
            names = [row[1] for row in db.execute(f"PRAGMA table_info({table})")]
            values = ", ".join(moved.get(name, name) for name in names)
            first = 0 if table == "alerts" else max(count - STRETCHES_WITH_SCANS, 0)
            db.executemany(
                f"INSERT INTO main.{table} SELECT {values} FROM one.{table}",
                (
                    {"n": n, "shift": f"{(n + 1 - count) * SCANS} seconds"}
                    for n in range(first, count)
                ),
            )
    return int(size["alerts"]) * count
