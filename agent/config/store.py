from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from agent.config.file import SERVICE_CONFIG, SERVICE_DATABASE, USUAL_DATABASE
from agent.config.toml import Duration, RelativePath, Section
from agent.sizes import parse_size
from agent.times import DAY

SMALLEST = 4_000_000
_OTHER_FILES = (".csv", ".gz", ".model", ".toml", ".txt", ".xlsx", ".zip")


def _check_size(text: object) -> int:
    if (size := parse_size(text)) < SMALLEST:
        raise ValueError("give at least 4MB")
    return size


def _check_path(path: Path) -> Path:
    # What is there and is no database is taken for a damaged one, and moved away.
    if path.suffix.lower() in _OTHER_FILES or path.is_dir():
        raise ValueError(f'{path} cannot be the database; name a file like "agent.db"')
    if path.resolve().is_relative_to(SERVICE_CONFIG.parent):
        raise ValueError(
            f'the service cannot write to {path}. Under [store], write path = "{SERVICE_DATABASE}"'
        )
    return path


def _refuse_minutes(text: object) -> object:
    if str(text).strip().endswith("m"):
        raise ValueError(f'{text!r} would be minutes; write months as days, like "90d"')
    return text


Age = Annotated[Duration, BeforeValidator(_refuse_minutes)]


class StoreConfig(Section):
    path: Annotated[RelativePath, AfterValidator(_check_path)] = Field(
        Path(USUAL_DATABASE), validate_default=True
    )
    max_size: Annotated[int, BeforeValidator(_check_size)] = 10**9
    keep_scans: Age = 90 * DAY
    keep_evidence: Age = 730 * DAY
    keep_alerts: Age = 3650 * DAY
