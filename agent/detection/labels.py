"""The user's words for values: engineering units, and names of states."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from agent.detection.verdicts import Finding
from agent.scans import number_text


class Label(NamedTuple):
    units: str | None
    states: Mapping[int, str]

    def show(self, value: float) -> str:
        if value.is_integer() and int(value) in self.states:
            return f"{number_text(value)} ({self.states[int(value)]})"
        return f"{number_text(value)} {self.units or ''}".rstrip()


def percent(probability: float) -> str:
    if probability < 1e-4:
        return "under 0.01%"
    return f"{probability:.2%}" if probability < 0.05 else f"{probability:.0%}"


def name_states(text: str, labels: Mapping[str, Label]) -> str:
    """Each `tag=1` as `tag=filling`."""

    def named(event: re.Match[str]) -> str:
        return f"{event[1]}={labels[event[1]].states.get(int(event[2]), event[2])}"

    if tags := "|".join(re.escape(tag) for tag in labels if f"{tag}=" in text):
        return re.sub(rf"(?<!\S)({tags})=(-?\d+)(?![\d.])", named, text)
    return text


def relabel(finding: Finding, labels: Mapping[str, Label]) -> Finding:
    """Models know numbers alone, so that labels can change without new training."""
    text, details = name_states(finding.text, labels), finding.details
    if (label := labels.get(finding.measures or "")) and (units := label.units):
        text, details = f"{text} {units}", details | {"units": units}
    return finding._replace(text=text, details=details)
