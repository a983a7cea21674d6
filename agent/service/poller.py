"""Polling one source for its areas, and alerting when it is blind."""

import asyncio
from collections.abc import Callable, Sequence

import numpy as np
import structlog

from agent.config.modbus import ModbusConfig
from agent.config.opcua import OpcuaConfig
from agent.detection.alerts import Alert, Episodes
from agent.detection.verdicts import Finding, Kind
from agent.errors import listing
from agent.service.area import Area
from agent.service.clock import Moment
from agent.service.link import Link, make_source
from agent.sources.source import Reading

ALERT_AFTER_POLLS = 2
CLEAR_AFTER_POLLS = 3

log = structlog.get_logger()


class Poller:
    def __init__(
        self,
        config: ModbusConfig | OpcuaConfig,
        areas: Sequence[Area],
        report: Callable[[Alert], None],
    ) -> None:
        self.config = config
        self._link = Link(make_source(config))
        self._inlets = {
            area.name: inlet
            for area in areas
            for inlet in area.scanner.inlets
            if inlet.source is config
        }
        area = next(iter(self._inlets)) if len(self._inlets) == 1 else None
        self._episodes = Episodes(
            Kind.SOURCE, config.name, area, ALERT_AFTER_POLLS, CLEAR_AFTER_POLLS
        )
        self._report = report
        self._log = log.bind(source=config.name, url=config.url)
        self._task: asyncio.Task[None] | None = None
        self._reachable: bool | None = None
        self._warned_of_overrun = False

    def start(self, moment: Moment) -> asyncio.Task[None] | None:
        """Begin a poll, unless the last is still under way."""
        if self._task and not self._task.done():
            if self._reachable and not self._warned_of_overrun:
                self._warned_of_overrun = True
                self._log.warning("a read took longer than the interval, so a scan was skipped")
            return None
        if self._task:
            self._task.result()  # a bug in a poll must stop the agent, not blind it
        self._task = asyncio.create_task(self._poll(moment))
        return self._task

    @property
    def is_down(self) -> bool:
        return self._reachable is False

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
        await self._link.close()

    async def _poll(self, moment: Moment) -> None:
        drops = self._link.drops
        reading = await self._link.read(moment)
        # Ever more rarely, as some devices hang up after every request.
        if reading and self._link.drops > drops and self._link.drops.bit_count() == 1:
            self._log.info("the connection broke, and was made again", times=self._link.drops)
        for inlet in self._inlets.values():
            inlet.receive(reading, moment)
        if self._reachable != (reading is not None):
            self._reachable = reading is not None
            if reading:
                self._log.info("connected")
            else:
                self._log.warning("unreachable; retrying", cause=self._link.failure)
        if change := self._episodes.step(moment.time, self._findings(reading)):
            self._report(change)

    def _findings(self, reading: Reading | None) -> list[Finding]:
        name, tags = self.config.name, self.config.tags
        if reading is None:
            blind, cause = [tag.name for tag in tags], self._link.failure
            text = f"{name} ({self.config.url}) is unreachable: {cause}"
        elif blind := [tags[c].name for c in np.flatnonzero(~np.isfinite(reading.values))]:
            cause = reading.problems.get(blind[0], "it is not a finite number")
            text = f"{name} has no good value for {listing(blind)}: {cause}"
        else:
            return []
        strength = len(blind) + (reading is None)
        return [Finding(text, tuple(blind), text, {"source": name, "cause": cause}, strength)]
