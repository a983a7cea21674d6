from collections.abc import Iterable, Iterator
from functools import cached_property
from math import ceil
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Discriminator, Field, Tag

from agent.config.file import read_toml
from agent.config.mistakes import Parsed, parse
from agent.config.modbus import ModbusConfig
from agent.config.opcua import OpcuaConfig
from agent.config.outline import DEFAULT_AREA, Outline
from agent.config.outputs import AnyOutput, GatewayConfig, MetricsConfig
from agent.config.patterns import matches
from agent.config.sources import Name, TagConfig
from agent.config.store import StoreConfig
from agent.config.toml import RelativePath, Section, repeats
from agent.config.urls import OPCUA, RTU, RTU_OVER_TCP, TCP, UNKNOWN_SCHEME
from agent.detection.settings import Sensitivity, Settings
from agent.errors import UserError, listing
from agent.times import parse_duration

SECTION_OF_SCHEME: dict[str, type[ModbusConfig | OpcuaConfig]] = {
    TCP: ModbusConfig,
    RTU: ModbusConfig,
    RTU_OVER_TCP: ModbusConfig,
    OPCUA: OpcuaConfig,
}


def _section_name(source: Any) -> str | None:
    scheme = str(source.get("url")).partition("://")[0] if isinstance(source, dict) else ""
    return SECTION_OF_SCHEME[scheme].__name__ if scheme in SECTION_OF_SCHEME else None


def _check_delay(delay: Any) -> Any:
    if not (type(delay) is int and delay >= 1):
        try:
            parse_duration(delay)
        except ValueError:
            raise ValueError('give a number of scans from 1 up, or a time like "30s"') from None
    return delay


AnySource = Annotated[
    Annotated[ModbusConfig, Tag("ModbusConfig")] | Annotated[OpcuaConfig, Tag("OpcuaConfig")],
    Discriminator(_section_name, custom_error_type="scheme", custom_error_message=UNKNOWN_SCHEME),
]
Delay = Annotated[Any, AfterValidator(_check_delay)]


class EventsConfig(Section):
    tolerance: Annotated[float, Field(ge=0.7, le=20)] | None = None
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
    muted: list[str] = Field(default_factory=list)
    events: EventsConfig = EventsConfig()
    sensors: SensorsConfig = SensorsConfig()

    def includes(self, tag: str) -> bool:
        return any(matches(tag, pattern) for pattern in self.tags)

    def settings(self, interval: int, tags: Iterable[str]) -> Settings:
        def scans(delay: int | str) -> int:
            return delay if isinstance(delay, int) else ceil(parse_duration(delay) / interval)

        return Settings(
            sensitivity=self.sensitivity,
            event_tolerance=self.events.tolerance,
            event_threshold=self.events.threshold,
            event_off_delay=scans(self.events.off_delay),
            sensor_threshold=self.sensors.threshold,
            sensor_on_delay=scans(self.sensors.on_delay),
            sensor_off_delay=scans(self.sensors.off_delay),
            sensor_hysteresis=self.sensors.hysteresis,
            muted=frozenset(t for t in tags if any(matches(t, glob) for glob in self.muted)),
        )


class Config(Section):
    store: StoreConfig = Field(default_factory=dict, validate_default=True)
    sources: Annotated[list[AnySource], Field(alias="source", min_length=1)]
    areas: list[AreaConfig] = Field([AreaConfig(name=DEFAULT_AREA)], alias="area", min_length=1)
    gateway: GatewayConfig = Field(default_factory=GatewayConfig)
    outputs: list[AnyOutput] = Field(default_factory=list, alias="output")
    metrics: MetricsConfig | None = None

    def conflicts(self) -> Iterator[str]:
        for repeat in repeats("output", (output.name for output in self.outputs)):
            yield f"{repeat}; give each a name of its own"

    @cached_property
    def tags(self) -> list[TagConfig]:
        return [tag for source in self.sources for tag in source.tags]

    def tags_of(self, area: AreaConfig) -> list[TagConfig]:
        return [tag for tag in self.tags if area.includes(tag.name)]

    def interval_of(self, area: AreaConfig) -> int:
        """That of its slowest source."""
        return max(s.interval for s in self.sources if any(area.includes(t.name) for t in s.tags))

    def area(self, name: str | None) -> AreaConfig:
        """The area of that name, or the only one."""
        matching = [area for area in self.areas if name in (None, area.name)]
        if len(matching) != 1:
            raise UserError(f"choose an area with --area: {listing(a.name for a in self.areas)}")
        return matching[0]


def load_config(path: Path) -> Config:
    return parse_config(read_toml(path), path.parent).require(path)


def parse_source(keys: dict[str, Any], folder: Path = Path()) -> ModbusConfig | OpcuaConfig:
    """One that was given on the command line."""
    return parse({"source": [keys]}, Config, folder).require("options").sources[0]


def parse_config(document: dict[str, Any], folder: Path) -> Parsed[Config]:
    """With every mistake. One in a tag would hide its source's, so those are looked for apart."""
    parsed = parse(document, Config, folder)
    mistakes = list(parsed.mistakes)
    if outline := parse(document, Outline, folder).value:
        if mistakes:
            sources = [source | {"tags": []} for source in document["source"]]
            mistakes += parse(document | {"source": sources}, Config, folder).mistakes
        mistakes += outline.mistakes()
    return Parsed(parsed.value, list(dict.fromkeys(mistakes)))
