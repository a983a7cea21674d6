"""Reading a TOML file into a schema."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationInfo,
    model_validator,
)

from agent.config.file import read_toml
from agent.config.mistakes import parse
from agent.errors import listing
from agent.times import parse_duration


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True
    )

    def conflicts(self) -> Iterator[str]:
        """What is wrong between keys that are each right."""
        yield from ()

    @model_validator(mode="after")
    def _refuse_conflicts(self) -> Self:
        if conflicts := list(self.conflicts()):
            raise ValueError("\n".join(conflicts))
        return self


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", ""), path)


Duration = Annotated[int, BeforeValidator(parse_duration)]
RelativePath = Annotated[Path, AfterValidator(_beside_the_file)]
Schema = TypeVar("Schema", bound=Section)


def repeats(what: str, names: Iterable[str]) -> Iterator[str]:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        yield f"more than one {what} is named {listing(repeated)}"


def load_toml(path: Path, schema: type[Schema]) -> Schema:
    return parse(read_toml(path), schema, path.parent).require(path)
