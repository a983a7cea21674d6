"""Writes reference.md from the commands and the config's schema: python docs/reference.py"""

from collections.abc import Iterator
from pathlib import Path
from types import NoneType
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from typer.main import get_command

from agent.cli import app
from agent.config import modbus, opcua, outputs, schema, store
from agent.config.secrets import Secret
from agent.sizes import format_size
from agent.times import format_duration, parse_duration

HEAD = """# Reference

Every option and key, generated from the code by `make docs`. The pages linked say what they mean.
"""
SECTIONS: list[tuple[str, type[BaseModel], str]] = [
    ("`[store]`", store.StoreConfig, "storage.md"),
    ("`[[source]]`, Modbus", modbus.ModbusConfig, "modbus.md#sources"),
    ("Its `tags`", modbus.ModbusTag, "config.md#sources"),
    ("`[[source]]`, OPC UA", opcua.OpcuaConfig, "opcua.md"),
    ("Its `tags`", opcua.OpcuaTag, "config.md#sources"),
    ("`[[area]]`", schema.AreaConfig, "config.md#areas"),
    ("`[gateway]`", outputs.GatewayConfig, "outputs.md"),
    ("`[[output]]`, syslog", outputs.SyslogConfig, "outputs.md#syslog"),
    ("`[[output]]`, MQTT", outputs.MqttConfig, "outputs.md#mqtt"),
    ("`[[output]]`, webhook", outputs.WebhookConfig, "outputs.md#webhook"),
    ("`[metrics]`", outputs.MetricsConfig, "outputs.md#prometheus"),
]
_WORDS = {str: "text", int: "integer", float: "number", bool: "true or false", Path: "path"}
_WORDS |= {Secret: "secret", list: "list", dict: "table", tuple: "text", Any: "number or text"}
_BOUNDS = {"ge": "from", "gt": "above", "le": "up to", "lt": "below"}


def reference() -> str:
    return "\n".join((HEAD, *_commands(), *_config()))


def _commands() -> Iterator[str]:
    yield "## Commands\n"
    for name, command in get_command(app).commands.items():
        summary = " ".join(command.help.split("\n\n")[0].split())
        yield f"### [agent {name}](commands.md#agent-{name})\n\n{summary}\n"
        yield "| Option | Default | Meaning |\n|---|---|---|"
        for each in command.params:
            spellings = [*each.opts, *each.secondary_opts]
            is_option = each.opts[0].startswith("-")
            names = ", ".join(f"`{o if is_option else o.upper()}`" for o in spellings)
            kind = each.type_descriptor.annotation
            choices = get_origin(kind) is Literal and _takes(kind, [])
            meaning = " ".join(filter(None, (each.help, choices and f"One of {choices}.")))
            is_unset = each.default is None or each.default is False or each.default == ""
            default = "required" if each.required else "" if is_unset else f"`{each.default}`"
            yield f"| {names} | {default} | {meaning.replace('|', '&#124;')} |"
        yield ""


def _config() -> Iterator[str]:
    yield "## Config\n"
    for title, section, page in SECTIONS:
        yield f"### [{title}]({page})\n\n| Key | Takes | Default |\n|---|---|---|"
        yield from _keys(section, "")
        yield ""


def _keys(section: type[BaseModel], prefix: str) -> Iterator[str]:
    for key, field in section.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from _keys(type(field.default), f"{key}.")
        else:
            takes = "size" if key == "max_size" else _takes(field.annotation, field.metadata)
            yield f"| `{prefix}{key}` | {takes} | {_default(field, takes)} |"


def _takes(annotation: Any, metadata: list[Any]) -> str:
    arguments = [each for each in get_args(annotation) if each is not NoneType]
    if get_origin(annotation) is Literal:
        return ", ".join(f"`{each}`" for each in arguments)
    if any(getattr(each, "func", None) is parse_duration for each in metadata):
        return "duration"
    if hasattr(annotation, "__metadata__"):
        return _takes(arguments[0], [*metadata, *arguments[1:]])
    if not (word := _WORDS.get(get_origin(annotation) or annotation)):
        return _takes(arguments[0], metadata)
    limits = [inner for each in metadata for inner in getattr(each, "metadata", [each])]
    bounds = (
        f"{w} {getattr(x, key)}" for x in limits for key, w in _BOUNDS.items() if hasattr(x, key)
    )
    return " ".join((word, *bounds))


def _default(field: FieldInfo, takes: str) -> str:
    if field.is_required():
        return "required"
    if field.default is None or field.default_factory:
        return ""
    show = {"duration": format_duration, "size": format_size}.get(takes, str)
    text = show(field.default)
    return f"`{text.lower() if isinstance(field.default, bool) else text}`"


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(reference())
