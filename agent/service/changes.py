"""What a reload changes, in words."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from agent.config.schema import Config
from agent.store.setups import Setup


def describe(
    old: Config,
    new: Config,
    old_setups: Mapping[str, Setup | None],
    setups: Mapping[str, Setup | None],
) -> str:
    sources = [{source.name: source for source in config.sources} for config in (old, new)]
    members = [
        {area.name: [t.name for t in config.tags_of(area)] for area in config.areas}
        for config in (old, new)
    ]
    changes = [*_differences("source", *sources), *_differences("area", *members)]
    outputs = [{output.name: output for output in config.outputs} for config in (old, new)]
    changes += _differences("output", *outputs)
    changes += ["retention changed"] if old.store != new.store else []
    for area, setup in setups.items():
        changes += (f"area {area}: {each}" for each in _setup_changes(old_setups.get(area), setup))
    return "; ".join(changes) or "nothing changed"


def _differences(what: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    for name in {**old, **new}:
        if old.get(name) != new.get(name):
            how = "added" if name not in old else "changed" if name in new else "removed"
            yield f"{what} {name} {how}"


def _setup_changes(old: Setup | None, new: Setup | None) -> Iterator[str]:
    if (old and old.model_sha256) != (new and new.model_sha256):
        yield f"model {new.model} ({new.model_sha256[:12]})" if new else "no model"
    if old and new:
        before, after = json.loads(old.settings), json.loads(new.settings)
        for key, value in after.items():
            if value != before[key]:
                is_by_tag = isinstance(value, dict)
                yield f"{key} changed" if is_by_tag else f"{key} from {before[key]} to {value}"
