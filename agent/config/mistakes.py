"""Validation whose errors say where the mistake is, and how to mend it."""

import difflib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from agent.errors import UserError

Schema = TypeVar("Schema", bound=BaseModel)

# What other tools and manuals call some of the keys.
_ALSO_CALLED = {
    "url": ("host", "ip", "port", "endpoint", "controller"),
    "unit": ("slave", "slave_id", "unit_id", "device_id"),
    "order": ("byte_order", "word_order", "endian"),
    "reference": ("address", "register"),
    "baud": ("baudrate", "baud_rate"),
    "node": ("node_id", "identifier"),
    "type": ("data_type",),
    "name": ("tag", "tag_name"),
    "scale": ("gain", "factor", "multiplier", "scale_factor"),
    "add": ("offset", "bias"),
}


@dataclass(frozen=True)
class Parsed(Generic[Schema]):
    value: Schema | None
    mistakes: list[str]

    def require(self, where: object) -> Schema:
        if self.value is None or self.mistakes:
            raise UserError("\n".join(f"{where}: {mistake}" for mistake in self.mistakes))
        return self.value


def parse(document: Any, schema: type[Schema], folder: Path = Path()) -> Parsed[Schema]:
    """Paths in the document are relative to `folder`."""
    try:
        return Parsed(schema.model_validate(document, context={"folder": folder}), [])
    except ValidationError as error:
        mistakes = (line for each in error.errors() for line in _explain(each, document, schema))
        return Parsed(None, list(mistakes))


def _explain(error: Mapping[str, Any], document: Any, schema: type[BaseModel]) -> list[str]:
    *parents, key = error["loc"] or [""]
    if error["type"] == "missing":
        return [f"{_place(parents, document)}the key {key!r} is missing"]
    if error["type"] == "extra_forbidden":
        known = _keys_at(parents, schema)
        meant = key_meant(key, known)
        hint = f"did you mean {meant!r}?" if meant else f"the keys here are {', '.join(known)}"
        return [f"{_place(parents, document)}unknown key {key!r}; {hint}"]
    message: str = error["msg"].removeprefix("Value error, ").replace("Input should", "should")
    if error["type"] != "value_error" and not isinstance(error["input"], dict | list):
        message += f", not {error['input']!r}"
    if error["type"] == "list_type" and isinstance(error["input"], dict):
        message += f"; write its heading with double brackets, like [[{key}]]"
    if error["type"] == "model_type" and isinstance(error["input"], list):
        message = f"write its heading with single brackets, like [{key}]"
    return [_place(error["loc"], document) + line for line in message.splitlines()]


def key_meant(key: str, known: list[str]) -> str | None:
    key = key.lower().replace(" ", "_")
    meant = [name for name in known if key in _ALSO_CALLED.get(name, ())]
    return next(iter(meant + difflib.get_close_matches(key, known, 1, 0.7)), None)


def _keys_at(location: Iterable[str | int], schema: type[BaseModel]) -> list[str]:
    """A step of the location is a key, a place in a list, or the name of a union's member."""
    sections = [schema]
    for step in location:
        inner = [each for s in sections for each in _sections_in(_fields(s).get(str(step)))]
        sections = inner or [s for s in sections if s.__name__ == step] or sections
    return list(dict.fromkeys(key for section in sections for key in _fields(section)))


def _fields(section: type[BaseModel]) -> dict[str, Any]:
    return {field.alias or name: field.annotation for name, field in section.model_fields.items()}


def _sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections_in(argument)


def _place(location: Iterable[str | int], node: Any) -> str:
    """Such as `source 'plc', tags 'level', type: `."""
    parts: list[str] = []
    for step in location:
        if isinstance(node, list) and isinstance(step, int) and step < len(node):
            node = node[step]
            named = isinstance(node, dict) and "name" in node
            parts[-1] += f" {node['name']!r}" if named else f" #{step + 1}"
        elif isinstance(node, dict) and step in node:
            node = node[step]
            parts.append(str(step))
    return f"{', '.join(parts)}: " if parts else ""
