"""Reading a TOML file into a schema, with errors that say where and how to mend."""

import difflib
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
)

from agent.errors import UserError, listing
from agent.times import parse_duration


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", ""), path)


Duration = Annotated[int, BeforeValidator(parse_duration)]
RelativePath = Annotated[Path, AfterValidator(_beside_the_file)]
Schema = TypeVar("Schema", bound=Section)


def require_unique(what: str, names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"more than one {what} is named {listing(repeated)}")


def load_toml(path: Path, schema: type[Schema]) -> Schema:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}") from error
    try:
        return schema.model_validate(document, context={"folder": path.parent})
    except ValidationError as error:
        problems = [_explain(problem, document, schema) for problem in error.errors()]
        raise UserError("\n".join(f"{path}: {problem}" for problem in problems)) from error


def _explain(problem: Mapping[str, Any], document: Any, schema: type[Section]) -> str:
    *parents, key = problem["loc"] or [""]
    if problem["type"] == "missing":
        return f"{_place(parents, document)}the key {key!r} is missing"
    if problem["type"] == "extra_forbidden":
        known = {
            name for section in _sections(schema) for name in section.get("properties", ())
        } - {key}
        hint = "".join(f"; did you mean {m!r}?" for m in difflib.get_close_matches(key, known, 1))
        return f"{_place(parents, document)}unknown key {key!r}{hint}"
    message: str = problem["msg"].removeprefix("Value error, ").replace("Input should", "should")
    if problem["type"] != "value_error" and not isinstance(problem["input"], dict | list):
        message += f", not {problem['input']!r}"
    if problem["type"] == "list_type" and isinstance(problem["input"], dict):
        message += f"; write its heading with double brackets, like [[{key}]]"
    return _place(problem["loc"], document) + message


def _sections(schema: type[Section]) -> list[dict[str, Any]]:
    root = schema.model_json_schema()
    return [root, *root.get("$defs", {}).values()]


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
