from collections.abc import Callable, Iterable

Progress = Callable[[range, str], Iterable[int]]
"""Wraps the steps of a named stage, to show how far it is."""


def silent(steps: range, stage: str) -> Iterable[int]:
    return steps
