"""Telling the world: the log, the outputs and the metrics."""

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import structlog

from agent.config.outputs import OutputConfig
from agent.config.schema import Config
from agent.errors import explain
from agent.outputs.forwarder import Forwarder
from agent.status import OutputStatus, Status
from agent.store.writing.notices import Written
from agent.store.writing.outbox import Outbox, stranded
from agent.store.writing.records import Notice
from agent.store.writing.store import Store

if TYPE_CHECKING:
    from agent.outputs.metrics import MetricsServer

LAST_WORD_SECONDS = 3

log = structlog.get_logger()


class Reporting:
    def __init__(self, config: Config, status: Callable[[], Status]) -> None:
        self._gateway, self._status = config.gateway.name, status
        self._listen = config.metrics.listen if config.metrics else None
        self._forwarders: list[Forwarder] = []
        self._metrics: MetricsServer | None = None
        self.metrics_failure: str | None = None

    def announce(self, notice: Notice, written: Written | None) -> None:
        alert, is_shelved = notice.alert, bool(written and written.is_shelved)
        say = log.warning if alert.ended is None and not is_shelved else log.info
        say(
            "shelved " * is_shelved + ("alert" if alert.ended is None else "alert ended"),
            **{"id": written.number} if written else {"stored": False},
            kind=alert.kind.value,
            of=alert.origin,
            summary=alert.summary,
            uid=notice.uid,
        )
        for forwarder in self._forwarders:
            forwarder.wake()

    def forward(self, outputs: Sequence[OutputConfig], store: Store) -> None:
        """From now on to these outputs alone. It may block while others have their last word."""
        store.outputs = tuple(output.name for output in outputs)
        kept = [forwarder for forwarder in self._forwarders if forwarder.config in outputs]
        _stop([forwarder for forwarder in self._forwarders if forwarder not in kept])
        added = [
            Forwarder(output, self._gateway, Outbox(store.writer, output.name), self._status)
            for output in outputs
            if all(output != forwarder.config for forwarder in kept)
        ]
        self._forwarders = kept + added
        for forwarder in added:
            forwarder.thread.start()
        for name, count in stranded(store.writer.custody.limits.path, store.outputs).items():
            log.warning("messages wait until an output has this name again", name=name, count=count)

    def attend(self) -> None:
        """The metrics' address may come up later than the agent, which must not wait for it."""
        if any(forwarder.has_died for forwarder in self._forwarders):
            raise RuntimeError("an output's thread has died")
        if self._listen and not self._metrics:
            from agent.outputs.metrics import MetricsServer

            try:
                self._metrics, self.metrics_failure = (
                    MetricsServer(self._listen, self._status),
                    None,
                )
            except OSError as error:
                cause = "{}:{}: {}".format(*self._listen, explain(error))
                if not self.metrics_failure:
                    log.error("cannot serve the metrics; retrying", cause=cause)
                self.metrics_failure = f"the metrics cannot be served on {cause}"

    def status(self) -> list[OutputStatus]:
        return [forwarder.status() for forwarder in self._forwarders]

    def close(self) -> None:
        _stop(self._forwarders)
        if self._metrics:
            self._metrics.close()


def _stop(forwarders: Sequence[Forwarder]) -> None:
    deadline = time.monotonic() + LAST_WORD_SECONDS
    for forwarder in forwarders:
        forwarder.stop()
    for forwarder in forwarders:
        forwarder.thread.join(max(deadline - time.monotonic(), 0))
