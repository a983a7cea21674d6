"""The names in a config, read leniently: a mistake in one key must not hide those between parts."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import ConfigDict, Field

from agent.config.modbus import LINK_KEYS
from agent.config.patterns import matches
from agent.config.toml import RelativePath, Section, repeats
from agent.config.urls import Address, parse_url
from agent.errors import listing
from agent.times import parse_duration

DEFAULT_AREA = "plant"


class _Part(Section):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    name: str = ""

    def get(self, key: str) -> Any:
        return (self.model_extra or {}).get(key)


class SourceOutline(_Part):
    tags: list[_Part] = Field(default_factory=list)

    @property
    def interval(self) -> int:
        """0 where it cannot be read."""
        with suppress(ValueError):
            return parse_duration(self.get("interval") or "1s")
        return 0


class AreaOutline(_Part):
    tags: list[str] = Field(["*"])
    muted: list[str] = Field(default_factory=list)
    model: RelativePath | None = None

    def includes(self, tag: str) -> bool:
        return any(matches(tag, pattern) for pattern in self.tags)


class Outline(_Part):
    sources: list[SourceOutline] = Field(alias="source")
    areas: list[AreaOutline] = Field([AreaOutline(name=DEFAULT_AREA)], alias="area")

    def mistakes(self) -> Iterator[str]:
        tags = [tag.name for source in self.sources for tag in source.tags if tag.name]
        yield from repeats("source", (source.name for source in self.sources if source.name))
        yield from repeats("area", (area.name for area in self.areas if area.name))
        yield from repeats("tag", tags)
        yield from self._link_mistakes()
        yield from (f"source {s.name!r}: it has no tags" for s in self.sources if not s.tags)
        for area in self.areas:
            if unused := [p for p in area.tags if not any(matches(tag, p) for tag in tags)]:
                yield f"area {area.name!r}: no tag matches {listing(unused)}"
            own = list(filter(area.includes, tags))
            if unused := [p for p in area.muted if not any(matches(tag, p) for tag in own)]:
                yield f"area {area.name!r}, muted: none of its tags matches {listing(unused)}"
            if own and all(any(matches(tag, p) for p in area.muted) for tag in own):
                yield f"area {area.name!r}, muted: that is every tag. To only record, drop `model`"
        if homeless := [t for t in tags if not any(area.includes(t) for area in self.areas)]:
            yield (
                f"no area has {listing(homeless)}, so they would be read and not recorded. "
                "Add them to an area, or remove them"
            )

    def _link_mistakes(self) -> Iterator[str]:
        links: dict[Address, list[SourceOutline]] = defaultdict(list)
        for source in self.sources:
            with suppress(ValueError):
                links[parse_url(str(source.get("url")))].append(source)
        for first, *others in links.values():
            if keys := [k for k in LINK_KEYS if any(o.get(k) != first.get(k) for o in others)]:
                names = listing(repr(source.name) for source in (first, *others))
                yield f"sources {names} share a link, so give each the same {listing(keys)}"
