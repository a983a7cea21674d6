"""Carrying one output's messages from the outbox, in a thread of its own."""

import threading
from collections.abc import Callable

import structlog

from agent.config.outputs import MqttConfig, OutputConfig, SyslogConfig, WebhookConfig
from agent.errors import UserError, explain, printable
from agent.outputs.transport import Transport
from agent.status import OutputStatus, Status
from agent.store.writing.outbox import Outbox

ATTEND_EVERY_SECONDS = 2
FIRST_BACKOFF, LONGEST_BACKOFF = 0.5, 15

log = structlog.get_logger()


def connect(config: OutputConfig, gateway: str | None) -> Transport:
    """With no gateway, only to try it. No library is imported but for an output that is used."""
    if isinstance(config, MqttConfig):
        from agent.outputs.mqtt import Mqtt

        return Mqtt(config, gateway)
    if isinstance(config, SyslogConfig):
        from agent.outputs.syslog import Syslog

        return Syslog(config)
    from agent.outputs.webhook import Webhook

    assert isinstance(config, WebhookConfig)
    return Webhook(config)


def explain_failure(config: OutputConfig, error: Exception) -> str:
    cause = printable(explain(error))
    signs = ("WRONG_VERSION_NUMBER", "handshake operation timed out", "reset by peer", "EOF")
    is_in_doubt = config.is_tls and any(sign in cause for sign in signs)
    return cause + ". Does that port use TLS, and does it want a certificate of ours?" * is_in_doubt


class Forwarder:
    def __init__(
        self, config: OutputConfig, gateway: str, outbox: Outbox, status: Callable[[], Status]
    ) -> None:
        self.config, self._gateway = config, gateway
        self._outbox, self._status = outbox, status
        self._log = log.bind(output=config.name, address=config.address)
        self._transport: Transport | None = None
        self._failure: str | None = None
        self._sent = 0
        self._news, self._stopping = threading.Event(), threading.Event()
        # A daemon, as a server that hangs must not hold up the agent's stop.
        self.thread = threading.Thread(target=self._work, name=config.name, daemon=True)

    @property
    def has_died(self) -> bool:
        is_started = self.thread.ident is not None
        return is_started and not self.thread.is_alive() and not self._stopping.is_set()

    def wake(self) -> None:
        self._news.set()

    def stop(self) -> None:
        self._stopping.set()
        self._news.set()

    def status(self) -> OutputStatus:
        return OutputStatus(
            name=self.config.name,
            address=self.config.address,
            failure=self._failure,
            waiting=self._outbox.waiting,
            sent=self._sent,
        )

    def _work(self) -> None:
        backoff, is_last = FIRST_BACKOFF, False
        while not is_last:
            is_last, was_connected = self._stopping.is_set(), self._transport is not None
            self._news.clear()
            try:
                self._forward()
            except (OSError, UserError) as error:
                self._hang_up(is_stop=False)
                if not was_connected:  # servers close idle connections, which is no news
                    self._fail(explain_failure(self.config, error))
                    self._news.wait(0 if is_last else backoff)
                    backoff = min(2 * backoff, LONGEST_BACKOFF)
                elif not is_last:
                    self._stopping.wait(FIRST_BACKOFF)
            else:
                backoff = FIRST_BACKOFF
                self._news.wait(0 if is_last or self._outbox.waiting else ATTEND_EVERY_SECONDS)
        self._hang_up(is_stop=True)

    def _forward(self) -> None:
        messages = self._outbox.messages()
        self._transport = self._transport or connect(self.config, self._gateway)
        for message in messages:
            self._transport.send({"gateway": self._gateway} | message)
            self._outbox.delivered(message)
            self._sent += 1
        self._transport.attend(self._status())
        if self._failure:
            self._log.info("the output works again")
        self._failure = None

    def _fail(self, cause: str) -> None:
        if not self._failure:
            self._log.warning("the output fails; its alerts wait", cause=cause)
        self._failure = cause

    def _hang_up(self, is_stop: bool) -> None:
        transport, self._transport = self._transport, None
        if transport:
            transport.close(is_stop)
