from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from agent.config.file import USUAL_DATABASE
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
    return path


class StoreConfig(Section):
    path: Annotated[RelativePath, AfterValidator(_check_path)] = Field(
        Path(USUAL_DATABASE), validate_default=True
    )
    max_size: Annotated[int, BeforeValidator(_check_size)] = 10**9
    keep_scans: Duration = 90 * DAY
    keep_evidence: Duration = 730 * DAY
    keep_alerts: Duration = 3650 * DAY
