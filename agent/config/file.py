"""A config before it is checked. This loads no schema, so it is quick."""

import tomllib
from pathlib import Path
from typing import Any

from agent.errors import UserError

USUAL_DATABASE = "agent.db"
SERVICE_CONFIG = Path("/etc/plc-edge-agent/agent.toml")
SERVICE_DATABASE = Path("/var/lib/plc-edge-agent/agent.db")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        mend = (
            "If it is the database, give it as --db" if path.suffix == ".db" else "Save it as UTF-8"
        )
        raise UserError(f"{path} is not UTF-8 text. {mend}.") from error
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}") from error


def store_path(config: Path) -> Path:
    """Whatever else is wrong with it: a bad edit must not hide the running agent's alerts."""
    store = read_toml(config).get("store", {})
    path = store.get("path", USUAL_DATABASE) if isinstance(store, dict) else None
    if not isinstance(path, str) or "\0" in path:
        raise UserError(f'{config}: write the database under [store], like path = "agent.db"')
    return config.parent / path
