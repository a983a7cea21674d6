"""A trained model and its settings with one part switched off. No limit is set anew."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from agent.detection.model import Model
from agent.detection.settings import Settings

Change = Callable[[Model, Settings], tuple[Model, Settings]]
NEVER = 1e30


def _events(fields: Callable[[Any], dict[str, Any]]) -> Change:
    def change(model: Model, settings: Settings) -> tuple[Model, Settings]:
        if events := model.events:
            limits = events.limits.model_copy(update=fields(events.limits))
            model = replace(model, events=replace(events, limits=limits))
        return model, settings

    return change


def _machines(**fields: Any) -> Change:
    return _events(lambda old: {"machines": [m.model_copy(update=fields) for m in old.machines]})


def _network_share(share: float) -> Change:
    return _events(lambda old: {"blend": old.blend.model_copy(update={"network_share": share})})


def _sensors(fields: Callable[[Any], dict[str, Any]]) -> Change:
    def change(model: Model, settings: Settings) -> tuple[Model, Settings]:
        if sensors := model.sensors:
            model = replace(model, sensors=replace(sensors, **fields(sensors)))
        return model, settings

    return change


def _tag_limits(name: str, factor: Any) -> Change:
    def fields(old: Any) -> dict[str, Any]:
        limits = getattr(old.tag_limits, name) * factor
        return {"tag_limits": replace(old.tag_limits, **{name: limits})}

    return _sensors(fields)


def _one_mode(old: Any) -> dict[str, Any]:
    first = {name: getattr(old.baseline, name)[:1] for name in ("modes", "centre", "precision")}
    return {"baseline": replace(old.baseline, **first)}


WITHOUT: dict[str, Change] = {
    "Nothing": lambda model, settings: (model, settings),
    "The event network": _network_share(0),
    "The learnt automaton": _network_share(1),
    "Time limits": _machines(timings=()),
    "Frequencies": _machines(frequency_limit=NEVER),
    "States that never meet": _machines(exclusions=()),
    "Process values": _events(lambda old: {"guards": ()}),
    "ACUDL": _sensors(lambda old: {"limits": old.limits.model_copy(update={"energy_span": NEVER})}),
    "Operating modes": _sensors(_one_mode),
    "The slow average": _tag_limits("averages", np.array([[1], [np.inf]])),
    "Frozen values": _tag_limits("still", np.inf),
    "Replayed values": _tag_limits("replayed", np.inf),
    "Jumps": _tag_limits("jump", np.inf),
    "Ranges": _tag_limits("room", np.inf),
    "Hysteresis": lambda model, settings: (model, replace(settings, sensor_hysteresis=0)),
}
