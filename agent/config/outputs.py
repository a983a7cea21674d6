"""Where alerts and metrics go. Nothing does, unless the config says so."""

import socket
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal
from urllib.parse import SplitResult, urlsplit

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag

from agent.config.secrets import Password
from agent.config.sources import Name
from agent.config.toml import Duration, RelativePath, Section
from agent.config.urls import Listen, is_loopback, split_url
from agent.times import SECOND

Facility = Literal[
    "user", "daemon", "auth", "local0", "local1", "local2", "local3", "local4", "local5",
    "local6", "local7",
]  # fmt: skip


def _check_topic(text: str) -> str:
    if {"+", "#"} & set(text) or text.startswith("$") or text.endswith("/"):
        raise ValueError("a topic has no + or #, no $ at its start and no / at its end")
    return text


def _check_gateway(name: str) -> str:
    if not name.isascii() or set(name) & set(" /+#$"):
        raise ValueError("this goes into syslog and MQTT topics: use letters, digits, - _ and .")
    return name


class GatewayConfig(Section):
    name: Annotated[Name, Field(max_length=200), AfterValidator(_check_gateway)] = Field(
        default_factory=socket.gethostname
    )


class MetricsConfig(Section):
    listen: Listen = Field("127.0.0.1:9464", validate_default=True)


class OutputConfig(Section):
    PORTS: ClassVar[dict[str, int]]

    name: Name
    url: str
    timeout: Duration = 10 * SECOND
    ca: RelativePath | None = None  # without it, the system's authorities are trusted
    certificate: RelativePath | None = None
    private_key: RelativePath | None = None

    @property
    def parts(self) -> SplitResult:
        return urlsplit(self.url)

    @property
    def endpoint(self) -> tuple[str, int]:
        return str(self.parts.hostname), self.parts.port or self.PORTS[self.parts.scheme]

    @property
    def address(self) -> str:
        """Without the path, which for a webhook is often its secret."""
        return f"{self.parts.scheme}://{self.parts.netloc}"

    @property
    def is_tls(self) -> bool:
        return self.parts.scheme in ("syslog-tls", "mqtts", "https")

    def conflicts(self) -> Iterator[str]:
        parts = split_url(self.url, f"{self.parts.scheme}://192.0.2.1")
        if (parts.path.strip("/") or parts.query) and not isinstance(self, WebhookConfig):
            yield "the url takes nothing after the port"
        if (self.certificate is None) != (self.private_key is None):
            yield "certificate and private_key go together"
        if (self.ca or self.certificate) and not self.is_tls:
            yield f"{parts.scheme}:// has no TLS, so no certificate would be used"


class SyslogConfig(OutputConfig):
    PORTS: ClassVar = {"syslog-udp": 514, "syslog-tcp": 514, "syslog-tls": 6514}

    name: Name = "syslog"
    format: Literal["text", "cef"] = "text"
    facility: Facility = "local0"


class _LoginConfig(OutputConfig):
    cleartext: bool = False

    def _exposure(self, secret: str) -> Iterator[str]:
        is_exposed = not (self.is_tls or is_loopback(self.endpoint[0]))
        if getattr(self, secret) and is_exposed and not self.cleartext:
            yield (
                f"the {secret} would cross the network unencrypted. "
                f"Use {self.parts.scheme}s://, or say cleartext = true"
            )


class MqttConfig(_LoginConfig):
    PORTS: ClassVar = {"mqtt": 1883, "mqtts": 8883}

    name: Name = "mqtt"
    topic: Annotated[Name, AfterValidator(_check_topic)] = "plc-edge-agent"
    version: Annotated[Literal["5", "3.1.1"], BeforeValidator(lambda given: str(given))] = "5"
    client_id: Name | None = None
    username: Name | None = None
    password: Password | None = None

    def conflicts(self) -> Iterator[str]:
        yield from super().conflicts()
        yield from self._exposure("password")
        if self.password and not self.username:
            yield "a password needs a username"


class WebhookConfig(_LoginConfig):
    PORTS: ClassVar = {"http": 80, "https": 443}

    name: Name = "webhook"
    token: Password | None = None

    def conflicts(self) -> Iterator[str]:
        yield from super().conflicts()
        yield from self._exposure("token")
        if not self.url.isascii() or not self.url.isprintable() or " " in self.url:
            yield "write spaces and other such characters of the url with %, like %20"


_SECTION_OF_SCHEME = {
    scheme: section.__name__
    for section in (SyslogConfig, MqttConfig, WebhookConfig)
    for scheme in section.PORTS
}


def _section_name(output: Any) -> str | None:
    url = str(output.get("url")) if isinstance(output, dict) else ""
    return _SECTION_OF_SCHEME.get(url.partition("://")[0])


AnyOutput = Annotated[
    Annotated[SyslogConfig, Tag("SyslogConfig")]
    | Annotated[MqttConfig, Tag("MqttConfig")]
    | Annotated[WebhookConfig, Tag("WebhookConfig")],
    Discriminator(
        _section_name,
        custom_error_type="scheme",
        custom_error_message="needs a url that starts with one of "
        + ", ".join(f"{scheme}://" for scheme in _SECTION_OF_SCHEME),
    ),
]
