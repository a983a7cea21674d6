"""Everything that can be found wrong with a config without a controller."""

from collections.abc import Iterator
from pathlib import Path

from agent.config.file import read_toml
from agent.config.mistakes import Parsed, parse
from agent.config.outline import AreaOutline, Outline
from agent.config.outputs import OutputConfig
from agent.config.schema import Config, parse_config
from agent.config.secrets import Secret
from agent.config.sources import SourceConfig
from agent.errors import UserError, explain, listing
from agent.model_file import load_model
from agent.service.area import misfit
from agent.store.database import ForeignDatabaseError, reading


def review(path: Path) -> Parsed[Config]:
    document = read_toml(path)
    parsed = parse_config(document, path.parent)
    mistakes = list(parsed.mistakes)
    if outline := parse(document, Outline, path.parent).value:
        for area in outline.areas:
            mistakes += _model_mistakes(area, outline)
    if parsed.value:
        mistakes += _missing_files(parsed.value)
        mistakes += _database_mistakes(parsed.value.store.path)
    return Parsed(parsed.value, mistakes)


def coverage(config: Config) -> Iterator[str]:
    """For each area, how much of it is scored."""
    for area in config.areas:
        tags = [tag.name for tag in config.tags_of(area)]
        if not area.model:
            yield f"Area {area.name}: {len(tags)} tags, recorded only, as it has no model"
            continue
        known = set(load_model(area.model).layout.names())
        extra = [tag for tag in tags if tag not in known]
        rest = f"; it does not know {listing(extra)}, which are only recorded" if extra else ""
        yield f"Area {area.name}: {area.model} fits, and watches {len(known)} tags{rest}"


def _missing_files(config: Config) -> Iterator[str]:
    if not (folder := config.store.path.parent).is_dir():
        yield f"store, path: the folder {folder} does not exist"
    parts: list[SourceConfig | OutputConfig] = [*config.sources, *config.outputs]
    for part in parts:
        kind = "source" if isinstance(part, SourceConfig) else "output"
        for key, value in part:
            path = value.file if isinstance(value, Secret) else value
            if isinstance(path, Path) and key != "pki" and not path.is_file():
                yield f"{kind} {part.name!r}, {key}: there is no file {path}"


def _database_mistakes(path: Path) -> Iterator[str]:
    """The agent copes with whatever else is wrong with it."""
    try:
        with reading(path):
            pass
    except (UserError, OSError) as error:
        if isinstance(error, ForeignDatabaseError):
            yield f"store, path: {error}"


def _model_mistakes(area: AreaOutline, outline: Outline) -> Iterator[str]:
    if not area.model:
        return
    try:
        model = load_model(area.model)
    except (UserError, OSError) as error:
        yield f"area {area.name!r}, model: {explain(error)}"
        return
    members = [(s, tag) for s in outline.sources for tag in s.tags if area.includes(tag.name)]
    tags = tuple(tag.name for _, tag in members)
    logs = frozenset(tag.name for _, tag in members if tag.get("kind") == "log")
    intervals = [source.interval for source, _ in members]
    if why := model.mismatch(tags, logs, max(intervals, default=0) if all(intervals) else 0):
        yield misfit(area.model, area.name, why)
