"""What the sources of every protocol have in common."""

from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from agent.config.toml import Duration, Section
from agent.scans import LOST
from agent.times import SECOND


def _check_name(name: str) -> str:
    if not name or name != name.strip() or "|" in name or not name.isprintable() or name == LOST:
        raise ValueError(f"{name!r} is no name: use printable text without | or outer spaces")
    return name


def _check_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.username is not None:
        raise ValueError("leave the user name and password out of the url")
    if not parts.hostname or parts.port == 0:
        raise ValueError("needs a host and a port, like modbus-tcp://192.0.2.1:502")
    return url


Name = Annotated[str, AfterValidator(_check_name)]


class TagConfig(Section):
    name: Name
    kind: Literal["analog", "discrete", "log"] = "analog"
    scale: float = 1.0
    names: dict[int, Name] = Field(default_factory=dict)  # of an event log's codes

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if self.name == "time":
            raise ValueError("'time' is the name of the time column in recordings; choose another")
        if not self.is_log and (keys := self.model_fields_set & {"names", "counter", "length"}):
            raise ValueError(f'{min(keys)!r} is for an event log: add kind = "log"')
        if self.scale == 0 or (self.is_log and self.scale != 1):
            raise ValueError("scale cannot be 0, and an event log takes none")
        return self

    @property
    def is_log(self) -> bool:
        return self.kind == "log"


class SourceConfig(Section):
    name: Name
    url: Annotated[str, AfterValidator(_check_url)]
    interval: Duration = SECOND
    timeout: Duration = SECOND
