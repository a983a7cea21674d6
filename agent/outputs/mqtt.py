"""MQTT at QoS 1. The client is turned by hand, so that the forwarder alone decides on retries."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, error_string
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from agent.config.outputs import MqttConfig
from agent.outputs.transport import tls_context
from agent.status import Status
from agent.store.writing.records import Message
from agent.times import SECOND

KEEPALIVE_SECONDS = 30
_VERSIONS = {"5": MQTTProtocolVersion.MQTTv5, "3.1.1": MQTTProtocolVersion.MQTTv311}


class Mqtt:
    def __init__(self, config: MqttConfig, gateway: str | None) -> None:
        """A trial, with no gateway, must not unseat the running agent or speak for it."""
        own_id = config.client_id or f"plc-edge-agent-{gateway}-{config.name}"
        self._gateway, self._topic = gateway, f"{config.topic}/{gateway}"
        self._timeout = config.timeout / SECOND
        self._answers: list[ReasonCode] = []
        self._said: dict[str, Any] | None = None
        self._client = client = Client(
            CallbackAPIVersion.VERSION2,
            own_id if gateway else f"plc-edge-agent-check-{os.getpid()}",
            protocol=_VERSIONS[config.version],
            reconnect_on_failure=False,
        )
        answers = self._answers
        client.on_connect = client.on_publish = lambda *facts: answers.append(facts[3])
        client.connect_timeout = self._timeout
        if gateway:
            client.will_set(f"{self._topic}/status", self._text({"state": "offline"}), 1, True)
        if config.username:
            password = config.password.read().rstrip(b"\r\n") if config.password else None
            client.username_pw_set(config.username, password)  # type: ignore[arg-type]
        if config.is_tls:
            client.tls_set_context(tls_context(config))
        try:
            self._ask("connection", lambda: client.connect(*config.endpoint, KEEPALIVE_SECONDS))
        except BaseException:
            self._hang_up()
            raise

    def send(self, message: Message) -> None:
        self._publish("alerts", message, retain=False)

    def attend(self, status: Status) -> None:
        self._turn(0)
        news = {
            "state": status["state"],
            "started": status["started"],
            "open_alerts": len(status["open_alerts"]),
            "problems": status["problems"][:10],
        }
        if news != self._said:
            self._publish("status", news, retain=True)
            self._said = news

    def close(self, is_stop: bool) -> None:
        """Unless the agent stops, this hangs up without a word, so the broker tells the will."""
        if is_stop:
            with suppress(OSError):
                if self._gateway:
                    self._publish("status", {"state": "stopped"}, retain=True)
                self._client.disconnect()
        self._hang_up()

    def _publish(self, leaf: str, content: dict[str, Any], retain: bool) -> None:
        topic, text = f"{self._topic}/{leaf}", self._text(content)
        self._ask(f"message on {topic}", lambda: self._client.publish(topic, text, 1, retain))

    def _ask(self, what: str, request: Callable[[], object]) -> None:
        request()
        deadline = time.monotonic() + self._timeout
        while not self._answers:
            if time.monotonic() > deadline:
                raise TimeoutError(f"the broker does not acknowledge the {what}")
            self._turn(0.2)
        if (answer := self._answers.pop()).is_failure:
            raise ConnectionError(f"the broker refuses the {what}: {answer}")

    def _turn(self, seconds: float) -> None:
        if (code := self._client.loop(seconds)) and not self._answers:
            raise ConnectionError(error_string(code).rstrip("."))

    def _hang_up(self) -> None:
        if connection := self._client.socket():
            connection.close()

    def _text(self, content: dict[str, Any]) -> str:
        return json.dumps({"gateway": self._gateway} | content)
