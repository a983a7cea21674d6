"""Polling one source for its areas."""

import asyncio
from collections.abc import Callable, Iterable, Sequence

import structlog

from agent.config.sources import SourceConfig
from agent.detection.alerts import Alert
from agent.service.area import Area
from agent.service.clock import Moment
from agent.service.health import Health
from agent.service.link import Link
from agent.sources.source import Source
from agent.status import SourceStatus

LAST_POLL_SECONDS = 1
CAUSES_LOGGED = 5  # in one outage

log = structlog.get_logger()


class Poller:
    def __init__(
        self,
        config: SourceConfig,
        source: Source,
        areas: Sequence[Area],
        report: Callable[[Alert], None],
    ) -> None:
        self.config = config
        self._link = Link(source)
        self.supply(areas)
        self._health = Health(config, next(iter(self.inlets)) if len(self.inlets) == 1 else None)
        self._report = report
        self._log = log.bind(source=config.name, url=config.url)
        self._task: asyncio.Task[None] | None = None
        self._reachable: bool | None = None
        self._causes: set[str] = set()

    def supply(self, areas: Sequence[Area]) -> None:
        self.inlets = {
            area.name: inlet
            for area in areas
            for inlet in area.scanner.inlets
            if inlet.source.name == self.config.name
        }

    def start(self, moment: Moment) -> asyncio.Task[None] | None:
        """Begin a poll, unless the last is still under way."""
        if self._task and not self._task.done():
            if not self.is_down:
                self._announce(self._health.poll_skipped(moment))
                if self._reachable and _is_worth_a_line(self._health.skipped):
                    self._log.warning(
                        "a read outlasted the interval", polls_skipped=self._health.skipped
                    )
            return None
        if self._task:
            self._task.result()  # a bug in a poll must stop the agent, not blind it
        self._health.poll_began(moment)
        self._task = asyncio.create_task(self._poll(moment))
        return self._task

    @property
    def is_down(self) -> bool:
        return self._reachable is False

    def resume(self, alerts: Sequence[Alert]) -> list[Alert]:
        """Returns those that are this source's."""
        self._health.resume(alerts)
        return self._health.open_alerts

    def status(self) -> SourceStatus:
        return SourceStatus(
            name=self.config.name,
            url=self.config.url,
            state="down" if self.is_down else "up" if self._reachable else "connecting",
            cause=self._link.failure,
            polls=self._health.polls,
            overruns=self._health.skipped,
            breaks=self._link.breaks,
            bad_tags=self._health.bad_tags,
        )

    async def retire(self, time: int) -> None:
        """A poll that is cut off takes its connection with it, which other sources may share."""
        if self._task:
            await asyncio.wait([self._task], timeout=LAST_POLL_SECONDS)
        await self.close()
        self._announce(alert.ending(time) for alert in self._health.open_alerts)

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
        await self._link.close()
        if self._health.skipped:
            self._log.info(
                "totals of this run", polls_skipped=self._health.skipped, breaks=self._link.breaks
            )

    async def _poll(self, moment: Moment) -> None:
        breaks = self._link.breaks
        reading = await self._link.read(moment)
        if reading and self._link.breaks > breaks and _is_worth_a_line(self._link.breaks):
            self._log.info("the link broke, and was made again", times=self._link.breaks)
        for inlet in self.inlets.values():
            inlet.receive(reading, moment)
        if reading:
            if not self._reachable:
                self._log.info("connected")
                self._causes.clear()
            self._announce(self._health.poll_ended(moment, reading))
        else:
            cause = str(self._link.failure)
            if cause not in self._causes and len(self._causes) < CAUSES_LOGGED:
                self._log.warning("unreachable; retrying", cause=cause)
                self._causes.add(cause)
            self._announce(self._health.poll_failed(moment, cause))
        self._reachable = reading is not None

    def _announce(self, alerts: Iterable[Alert]) -> None:
        for alert in alerts:
            self._report(alert)


def _is_worth_a_line(count: int) -> bool:
    """Ever more rarely, as it may happen at every poll."""
    return count.bit_count() == 1
