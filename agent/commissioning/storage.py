"""How long the database will hold a config's scans."""

import shutil
from collections.abc import Iterator

from agent.config.modbus import ModbusTag
from agent.config.schema import AreaConfig, Config
from agent.config.sources import TagConfig
from agent.sizes import format_size
from agent.store.files import size_on_disk
from agent.store.writing.retention import log_room, step_bytes
from agent.store.writing.writer import COMMIT_EVERY_SECONDS
from agent.times import DAY, SECOND

ENOUGH_DAYS = 7  # to train on: most plants have a weekly rhythm
_BLOCK_BYTES, _VERDICT_BYTES = 140, 70
_PAGE_SLACK = 1.15


def bytes_per_day(config: Config) -> float:
    """With sensors that are all noise in their last digits, and with a model for each area."""
    return sum(_area_bytes(config, area) for area in config.areas)


def days_kept(config: Config) -> float:
    store = config.store
    room = store.max_size - log_room(store) - step_bytes(store)
    return min(room / bytes_per_day(config), store.keep_scans / DAY)


def storage_plan(config: Config) -> str:
    days = days_kept(config)
    return (
        f"Storage: about {format_size(bytes_per_day(config))} a day. Within "
        f"{format_size(config.store.max_size)}, scans are kept for about "
        f"{days:.{0 if days >= 10 else 1}f} days"
    )


def storage_warnings(config: Config) -> Iterator[str]:
    store = config.store
    if days_kept(config) < min(ENOUGH_DAYS, store.keep_scans / DAY):
        yield f"under {ENOUGH_DAYS} days of scans may be too few to train on. Raise store.max_size"
    room = shutil.disk_usage(store.path.parent).free + size_on_disk(store.path)
    if room < store.max_size:
        yield f"the disk has room for only {format_size(room)} of store.max_size"


def _area_bytes(config: Config, area: AreaConfig) -> float:
    interval = config.interval_of(area)
    blocks = DAY / max(interval, COMMIT_EVERY_SECONDS * SECOND)
    scan = sum(map(_tag_bytes, config.tags_of(area))) + _VERDICT_BYTES
    return _PAGE_SLACK * (blocks * _BLOCK_BYTES + DAY / interval * scan)


def _tag_bytes(tag: TagConfig) -> float:
    kind = tag.type if isinstance(tag, ModbusTag) else "float32"
    if tag.is_discrete or tag.is_log:
        return 0.3
    is_long = tag.scale != 1 or tag.add != 0 or "64" in kind
    return 7.5 if is_long else 2 if "16" in kind else 4
