"""Puts the test events and the attacks to a predictor, and counts how it did."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.metrics import f1_score

from agent.scans import Floats
from benchmarks.event_paper.predictors import Predictor, numbers
from benchmarks.paper import TAMPERED

LEAD_IN = 30  # normal events before the test events, and before each attack
WINDOW = 8  # events in a row of the paper's data


class Attack(NamedTuple):
    prefix: str  # up to its first tampered event
    probabilities: Floats  # of all its events

    @property
    def tampered(self) -> float:
        return float(self.probabilities[len(self.prefix) - 1])

    def found(self, threshold: float) -> bool:
        return bool((self.probabilities < threshold).any())

    def located(self, threshold: float) -> bool:
        early = self.probabilities[: len(self.prefix) - 1] < threshold
        return self.tampered < threshold and not early.any()


class Exam:
    def __init__(self, predictor: Predictor, training: str, test: str, attacks: Sequence[str]):
        normal = training[-LEAD_IN:] + test
        self.normal = predictor.probabilities(normal)[LEAD_IN:]
        self.attacks = _attacks(predictor, test, attacks)
        self._came = numbers(normal)
        self._guessed = predictor.distributions(normal)[LEAD_IN:].argmax(axis=1)

    def log_loss(self) -> float:
        return float(-np.log(self.normal).mean())

    def detection(self, threshold: float) -> tuple[int, int, int]:
        """Attacks found, those first flagged at the tampered event, and normal events flagged."""
        return (
            sum(attack.found(threshold) for attack in self.attacks),
            sum(attack.located(threshold) for attack in self.attacks),
            int((self.normal < threshold).sum()),
        )

    def f1(self, copied: int) -> tuple[float, float]:
        """Macro and weighted, where each guess is counted with that many known events."""
        known = [self._came[LEAD_IN - back : -back] for back in range(1, copied + 1)]
        came = np.concatenate([self._came[LEAD_IN:], *known])
        guessed = np.concatenate([self._guessed, *known])
        return f1_score(came, guessed, average="macro"), f1_score(came, guessed, average="weighted")


def _attacks(predictor: Predictor, normal: str, attacks: Sequence[str]) -> list[Attack]:
    """Each starts from the plant's initial state, which it is in after an `e`."""
    ends = [end for end in range(LEAD_IN, len(normal)) if normal[end - 1] == "e"]
    chosen = random.Random(0).choices(ends, k=len(attacks))
    runs = [normal[end - LEAD_IN : end] + text for end, text in zip(chosen, attacks, strict=True)]
    scored = np.split(predictor.probabilities("".join(runs)), np.cumsum(list(map(len, runs[:-1]))))
    return [
        Attack(next(filter(text.startswith, TAMPERED)), probabilities[LEAD_IN:])
        for text, probabilities in zip(attacks, scored, strict=True)
    ]
