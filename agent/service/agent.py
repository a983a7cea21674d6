import asyncio
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager, closing
from itertools import chain, product
from operator import attrgetter
from pathlib import Path
from time import monotonic

import structlog

from agent.config.modbus import ModbusConfig
from agent.config.opcua import OpcuaConfig
from agent.config.schema import Config, load_config
from agent.detection.alerts import Alert
from agent.errors import UserError, explain
from agent.service.area import Area
from agent.service.changes import describe
from agent.service.clock import Moment
from agent.service.poller import Poller
from agent.service.reporting import Reporting
from agent.sources.factory import SourceFactory
from agent.status import Facts, Status, assess
from agent.store.writing.records import Change
from agent.store.writing.store import Store, storing
from agent.times import iso

log = structlog.get_logger()


class Agent:
    """Does nothing by itself: whoever owns the clock calls `step`."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self._factory = SourceFactory()
        self.areas = [Area(area, config) for area in config.areas]
        self._pollers = [self._poller(source, self.areas) for source in config.sources]
        self._reporting = Reporting(config, self.status)
        self._refusal: str | None = None
        self._store: Store

    @property
    def intervals(self) -> set[int]:
        return {source.interval for source in self.config.sources}

    @asynccontextmanager
    async def running(self, command: str, time: int) -> AsyncIterator[None]:
        self._started = time
        with (
            storing(self.config.store, command, time, self._reporting.announce) as self._store,
            closing(self._reporting),
        ):
            self._reporting.forward(self.config.outputs, self._store)
            self._resume(time)
            try:
                yield
            finally:
                self._score(self.areas)
                await asyncio.gather(*(poller.close() for poller in self._pollers))

    async def step(self, interval: int, moment: Moment, patience: float | None = None) -> None:
        """Poll the sources of this interval, and scan each of its areas once its own are read.

        With `patience`, a source is waited for that many seconds at most, and not at all while
        it is down, so that it holds no other up.
        """
        polls: dict[asyncio.Task[None], Collection[str]] = {}
        for poller in self._pollers:
            poll = poller.start(moment) if poller.config.interval == interval else None
            if poll and not (patience and poller.is_down):
                polls[poll] = poller.inlets.keys()
        areas = [area for area in self.areas if area.scanner.interval == interval]
        deadline = monotonic() + patience if patience else None
        while polls:
            awaited = {*chain(*polls.values())}
            self._scan([area for area in areas if area.name not in awaited], moment)
            areas = [area for area in areas if area.name in awaited]
            left = deadline and deadline - monotonic()
            done, _ = await asyncio.wait(polls, timeout=left, return_when=asyncio.FIRST_COMPLETED)
            polls = {poll: names for poll, names in polls.items() if done and poll not in done}
        self._scan(areas, moment)

    def attend(self) -> float:
        """To be called every second or so. Returns the seconds since the writer last turned."""
        self._reporting.attend()
        return self._store.writer.watch()

    def status(self) -> Status:
        """Any thread may ask."""
        facts = Facts(
            gateway=self.config.gateway.name,
            started=iso(self._started),
            sources=[poller.status() for poller in self._pollers],
            areas=[area.status() for area in self.areas],
            open_alerts=self._store.alert_status(),
            store=self._store.status(),
            outputs=self._reporting.status(),
            warnings=[*filter(None, (self._refusal, self._reporting.metrics_failure))],
        )
        return assess(facts)

    async def reload(self, path: Path, clock: Callable[[], int]) -> None:
        """Whatever can be refused is made ready first, while the scans go on."""
        try:
            config, areas, added = await asyncio.to_thread(self._prepare, path)
        except Exception as error:  # whatever is wrong with the files, monitoring goes on
            log.error("the reload is refused, and nothing changes", cause=explain(error))
            self._store.put(Change(clock(), "refused", explain(error)))
            self._refusal = f"the last reload was refused: {explain(error)}"
            return
        setups = ({area.name: area.setup for area in each} for each in (self.areas, areas))
        summary = describe(self.config, config, *setups)
        retired = [poller for poller in self._pollers if poller.config not in config.sources]
        self._pollers = [poller for poller in self._pollers if poller not in retired]
        self._replace_areas(areas, clock())
        self._store.put(Change(clock(), "applied", summary))
        # A serial port, or a device with one slot, must be let go before it is taken again.
        await asyncio.gather(*(poller.retire(clock()) for poller in retired))
        for poller in added:
            poller.supply(self.areas)
        self.config, self._pollers = config, self._pollers + added
        self._refusal = None
        self._store.limit(config.store)
        await asyncio.to_thread(self._reporting.forward, config.outputs, self._store)
        log.info("reloaded", changes=summary)

    def _prepare(self, path: Path) -> tuple[Config, list[Area], list[Poller]]:
        config = load_config(path)
        for key in ("store.path", "gateway.name", "metrics"):
            if attrgetter(key)(config) != attrgetter(key)(self.config):
                raise UserError(f"{path}: a change of {key} needs a restart")
        areas = [Area(area, config) for area in config.areas]
        for new, old in product(areas, self.areas):
            if new.name == old.name:
                new.catch_up(old)
        added = [source for source in config.sources if source not in self.config.sources]
        return config, areas, [self._poller(source, areas) for source in added]

    def _replace_areas(self, areas: list[Area], time: int) -> None:
        self._score(self.areas)
        old = {area.name: area for area in self.areas}
        self.areas = [old.get(area.name, area) for area in areas]
        ended = [
            alert
            for new in areas
            if new.name in old
            for alert in old.pop(new.name).become(new, time)
        ]
        for removed in old.values():
            ended += removed.end(time)
        for alert in ended:
            self._store.put(alert)
        for poller in self._pollers:
            poller.supply(self.areas)

    def _poller(self, source: ModbusConfig | OpcuaConfig, areas: list[Area]) -> Poller:
        return Poller(source, self._factory.make(source), areas, self._report)

    def _scan(self, areas: list[Area], moment: Moment) -> None:
        # A reload may have removed some.
        urgency = {area: area.scan(moment) for area in areas if area in self.areas}
        due = [area for area in urgency if urgency[area] or area.waiting.is_due(moment.steady)]
        self._score(sorted(due, key=urgency.__getitem__, reverse=True))

    def _score(self, areas: list[Area]) -> None:
        has_paused = False  # only once, or a flood of alerts would hold the next scan up
        for area in areas:
            for record in area.score():
                self._store.put(record)
            if not has_paused and area is not areas[-1]:
                has_paused = self._store.writer.give_way()

    def _report(self, alert: Alert) -> None:
        self._store.put(alert)

    def _resume(self, time: int) -> None:
        """Alerts that the last run left open go on, or end if nothing watches their subject."""
        left = self._store.open_alerts
        watchers: list[Area | Poller] = [*self.areas, *self._pollers]
        resumed = [alert for watcher in watchers for alert in watcher.resume(left)]
        for alert in left:
            self._store.put(alert if alert in resumed else alert.ending(time))
