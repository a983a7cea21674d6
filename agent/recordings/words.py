"""Text among the values: states, events, and a historian's reasons for having no value."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from agent.scans import Flags, Floats, Integers

Numbering = Mapping[str, Mapping[str, float]]  # for each tag, by its states in lower case

MOST_STATES = 64

_STEP = 2.0**1000  # until the whole file is read, word n stands in an array as n times this
EMPTY = _STEP

_NO_VALUE = re.compile(
    r"\W.*|\d.*|(bad|no |invalid|uncertain|error).*|.*(timeout|fail(ed)?)|n/?a|nan|null|none"
    r"|shutdown|intf shut|pt created|scan off|configure|(over|under) range|not connect.*"
)
_OPPOSITES = [
    *("false true", "off on", "no yes", "closed open", "close opened", "stopped running"),
    *("stop run", "inactive active", "disabled enabled"),
]
_USUAL = {word: float(n) for pair in _OPPOSITES for n, word in enumerate(pair.split())}


def is_word(values: Floats) -> Flags:
    return values >= _STEP


class Words:
    def __init__(self) -> None:
        self._texts = [""]
        self._codes = {"": EMPTY}
        self._numbers: Counter[int] = Counter()  # by column
        self._measured: set[int] = set()  # columns with a number that no boolean has
        self._seen: dict[int, Counter[float]] = defaultdict(Counter)
        self._states: dict[int, dict[float, float]] = {}

    def code(self, text: str) -> float:
        if text not in self._codes:
            self._texts.append(text)
            self._codes[text] = len(self._texts) * _STEP
        return self._codes[text]

    def text(self, code: float) -> str:
        return self._texts[int(code / _STEP) - 1]

    def state_code(self, text: str) -> float:
        """NaN for a word that says that there is no value."""
        text = text.strip().casefold()
        return np.nan if _NO_VALUE.fullmatch(text) else self.code(text)

    def count(self, columns: Integers, values: Floats) -> None:
        numbers = np.bincount(columns[values < _STEP])
        self._numbers.update(dict(enumerate(numbers.tolist())))
        others = columns[(values < _STEP) & (values != 0) & (np.abs(values) != 1)]
        self._measured.update(np.flatnonzero(np.bincount(others)).tolist())
        words = values > EMPTY
        pairs = Counter(zip(columns[words].tolist(), values[words].tolist(), strict=True))
        for (column, code), count in pairs.items():
            if len(self._seen[column]) <= MOST_STATES:
                self._seen[column][code] += count

    def settle(self, tags: Sequence[str], given: Numbering) -> dict[str, dict[str, float]]:
        """A tag has states if it is mostly words, or a boolean that is at times spelt out.
        Returns those for which numbers were made up."""
        made_up = {}
        for column, seen in self._seen.items():
            words = [self.text(code) for code in seen]
            is_boolean = column not in self._measured and _are_usual(words)
            if (is_boolean or self._numbers[column] <= seen.total()) and len(seen) <= MOST_STATES:
                numbers = dict(given.get(tags[column], {}))
                if _extend(numbers, words):
                    made_up[tags[column]] = numbers
                self._states[column] = {code: numbers[self.text(code)] for code in seen}
        return made_up

    def has_states(self, column: int) -> bool:
        return column in self._states

    def resolve(self, columns: Integers, values: Floats) -> Floats:
        """States become their numbers, and any other word a bad value."""
        words = is_word(values)
        resolved = np.where(words, np.nan, values)
        if self._states:
            where = np.broadcast_to(columns, values.shape)[words].tolist()
            pairs = zip(where, values[words].tolist(), strict=True)
            resolved[words] = [self._states.get(c, {}).get(code, np.nan) for c, code in pairs]
        return resolved


def _are_usual(words: list[str]) -> bool:
    """Each has a usual meaning, and no two the same."""
    return len({_USUAL[word] for word in words if word in _USUAL}) == len(words)


def _extend(numbers: dict[str, float], words: list[str]) -> bool:
    """Give each word a number. Returns whether one has no usual meaning."""
    new = [word for word in words if word not in numbers]
    usual = [_USUAL.get(word) for word in new]
    if None not in usual and len({*usual, *numbers.values()}) == len(usual) + len(numbers):
        numbers |= {word: _USUAL[word] for word in new}
        return False
    for word in new:
        numbers[word] = max(numbers.values(), default=-1) + 1
    return True
