"""Running on the wall clock."""

import asyncio
import json
import signal
from collections.abc import Coroutine
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import structlog

from agent.service.agent import Agent
from agent.service.clock import now, ticks
from agent.service.systemd import is_listening, notify
from agent.status import headline
from agent.status_socket import listening
from agent.times import SECOND, format_duration

PATIENCE = 0.8  # of an interval
LONGEST_STILL = 10 * SECOND  # beyond its interval, before a loop counts as stuck

log = structlog.get_logger()


async def run_agent(agent: Agent, duration: int | None, config: Path | None = None) -> None:
    """On SIGHUP, the config is read again."""
    service = _Service(agent, config)
    asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, service.hang_up.set)
    async with agent.running("run", now().time):
        for area in agent.areas:
            log.info(
                "scoring" if area.monitor else "recording only, as there is no model",
                area=area.name,
                tags=len(area.scanner.tags),
                every=format_duration(area.scanner.interval),
            )
        await until_stopped(service.serve(), duration)
        notify(STOPPING=1)
    log.info("stopped")


async def until_stopped(work: Coroutine[Any, Any, None], duration: int | None) -> None:
    """Run the work until it ends, the time is up, or SIGINT or SIGTERM comes."""
    task = asyncio.create_task(work)
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, task.cancel)
    if duration:
        loop.call_later(duration / SECOND, task.cancel)
    with suppress(asyncio.CancelledError):
        await task


class _Service:
    def __init__(self, agent: Agent, config: Path | None) -> None:
        self._agent, self._config = agent, config
        self._turned: dict[int, int] = {}  # when the loop of each interval last did
        self._status_socket, self._is_answering = ExitStack(), False
        self.hang_up = asyncio.Event()

    async def serve(self) -> None:
        with self._status_socket:
            async with asyncio.TaskGroup() as tasks:
                await self._answer_status()
                tasks.create_task(self._keep_watch())
                while True:
                    for interval in sorted(self._agent.intervals - {*self._turned}):
                        self._turned[interval] = now().steady
                        tasks.create_task(self._scan_every(interval))
                    notify(READY=1)
                    await self.hang_up.wait()
                    self.hang_up.clear()
                    if self._config:
                        notify(RELOADING=1, MONOTONIC_USEC=now().steady)
                        await self._agent.reload(self._config, lambda: now().time)

    async def _scan_every(self, interval: int) -> None:
        async for moment in ticks(interval):
            if interval not in self._agent.intervals:
                break
            self._turned[interval] = moment.steady
            await self._agent.step(interval, moment, PATIENCE * interval / SECOND)
        del self._turned[interval]

    async def _keep_watch(self) -> None:
        """A dead controller, a dead output or a full disk stops no loop, and so feeds the dog."""
        async for moment in ticks(SECOND):
            if not self._is_answering:
                await self._answer_status()
            writer_still = self._agent.attend()
            stills = (moment.steady - last - interval for interval, last in self._turned.items())
            is_turning = max([writer_still * SECOND, *stills]) < LONGEST_STILL
            if is_listening():
                status = headline(self._agent.status())
                notify(STATUS=status, **{"WATCHDOG": 1} if is_turning else {})

    async def _answer_status(self) -> None:
        def answer(_: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            writer.write(json.dumps(self._agent.status()).encode())
            writer.close()

        held = self._status_socket
        with suppress(OSError):  # as on a read-only disk, which the writer reports
            socket = held.enter_context(listening(self._agent.config.store.path))
            held.enter_context(closing(await asyncio.start_unix_server(answer, sock=socket)))
            self._is_answering = True
