from fnmatch import fnmatchcase
from functools import cached_property
from math import ceil
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator

from agent.config.modbus import ModbusConfig
from agent.config.opcua import OpcuaConfig
from agent.config.sources import Name, TagConfig
from agent.config.toml import RelativePath, Section, load_toml, require_unique
from agent.detection.settings import Sensitivity, Settings
from agent.errors import UserError, listing
from agent.times import parse_duration

DEFAULT_AREA = "plant"


def _scheme(source: Any) -> str:
    return str(source.get("url")).partition("://")[0] if isinstance(source, dict) else ""


def _check_delay(delay: Any) -> Any:
    if not (type(delay) is int and delay >= 1):
        try:
            parse_duration(delay)
        except ValueError:
            raise ValueError('give a number of scans from 1 up, or a time like "30s"') from None
    return delay


AnySource = Annotated[
    Annotated[ModbusConfig, Tag("modbus-tcp")] | Annotated[OpcuaConfig, Tag("opc.tcp")],
    Discriminator(
        _scheme,
        custom_error_type="scheme",
        custom_error_message="needs a url that starts with modbus-tcp:// or opc.tcp://",
    ),
]
Delay = Annotated[Any, AfterValidator(_check_delay)]


class EventsConfig(Section):
    threshold: Annotated[float, Field(gt=0, lt=1)] | None = None
    off_delay: Delay = Settings.event_off_delay


class SensorsConfig(Section):
    threshold: Annotated[float, Field(gt=0)] | None = None
    on_delay: Delay = Settings.sensor_on_delay
    off_delay: Delay = Settings.sensor_off_delay
    hysteresis: Annotated[float, Field(ge=0, le=0.5)] = Settings.sensor_hysteresis


class AreaConfig(Section):
    name: Name
    tags: list[str] = Field(["*"], min_length=1)
    model: RelativePath | None = None
    sensitivity: Sensitivity = "normal"
    events: EventsConfig = EventsConfig()
    sensors: SensorsConfig = SensorsConfig()

    def includes(self, tag: str) -> bool:
        return any(_matches(tag, pattern) for pattern in self.tags)

    def settings(self, interval: int) -> Settings:
        def scans(delay: int | str) -> int:
            return delay if isinstance(delay, int) else ceil(parse_duration(delay) / interval)

        return Settings(
            sensitivity=self.sensitivity,
            event_threshold=self.events.threshold,
            event_off_delay=scans(self.events.off_delay),
            sensor_threshold=self.sensors.threshold,
            sensor_on_delay=scans(self.sensors.on_delay),
            sensor_off_delay=scans(self.sensors.off_delay),
            sensor_hysteresis=self.sensors.hysteresis,
        )


class StoreConfig(Section):
    path: RelativePath = Field(Path("agent.db"), validate_default=True)


class Config(Section):
    store: StoreConfig = Field(default_factory=dict, validate_default=True)
    sources: Annotated[list[AnySource], Field(alias="source", min_length=1)]
    areas: list[AreaConfig] = Field([AreaConfig(name=DEFAULT_AREA)], alias="area", min_length=1)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        tags = [tag.name for tag in self.tags]
        require_unique("source", (source.name for source in self.sources))
        require_unique("area", (area.name for area in self.areas))
        require_unique("tag", tags)
        for area in self.areas:
            if unused := [p for p in area.tags if not any(_matches(tag, p) for tag in tags)]:
                raise ValueError(f"area {area.name!r}: no tag matches {listing(unused)}")
        if homeless := [t for t in tags if not any(area.includes(t) for area in self.areas)]:
            raise ValueError(
                f"no area has {listing(homeless)}, so they would be read and not recorded. "
                "Add them to an area, or remove them"
            )
        return self

    @cached_property
    def tags(self) -> list[TagConfig]:
        return [tag for source in self.sources for tag in source.tags]

    def area(self, name: str | None) -> AreaConfig:
        """The area of that name, or the only one."""
        matching = [area for area in self.areas if name in (None, area.name)]
        if len(matching) != 1:
            raise UserError(f"choose an area with --area: {listing(a.name for a in self.areas)}")
        return matching[0]


def load_config(path: Path) -> Config:
    return load_toml(path, Config)


def _matches(tag: str, pattern: str) -> bool:
    # Names such as Level[1] are common, and as globs they would not match themselves.
    return tag == pattern or fnmatchcase(tag, pattern)
