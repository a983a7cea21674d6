"""Random automata with an event log, to show that nothing is fitted to one plant."""

import random
import re
from math import isqrt
from typing import Any

from agent.errors import UserError

FEWEST_STATES, MOST_STATES = 2, 5_000
EXITS = (1, 2, 2, 3)
ATTACKS = ("sensor-insertion", "sensor-erasure", "delay") * 3
MINUTES_APART = 10

_NAME = re.compile(r"random-(\d{1,9})(?:-(\d{1,9}))?")


def random_plant(name: str) -> dict[str, Any] | None:
    """The scenario that `random-STATES` or `random-STATES-VARIANT` names."""
    if not (match := _NAME.fullmatch(name)):
        return None
    count, rng = int(match[1]), random.Random(f"{int(match[1])} {int(match[2] or 0)}")
    if not FEWEST_STATES <= count <= MOST_STATES:
        raise UserError(f"a random plant has {FEWEST_STATES} to {MOST_STATES} states")
    # Far fewer kinds than transitions, so that no one event gives the state away.
    kinds = [f"e{number}" for number in range(max(6, 2 * isqrt(count)))]
    states = {f"q{state}": _exits(state, count, kinds, rng) for state in range(count)}
    used = sorted({event for exits in states.values() for event in exits})
    return {
        "duration": f"{MINUTES_APART * (len(ATTACKS) + 1)}m",
        "log": "log",
        "automaton": {"initial": "q0", "states": states},
        "attack": [
            {"kind": kind, "event": rng.choice(used), "at": f"{MINUTES_APART * n}m", "lasts": "30s"}
            for n, kind in enumerate(ATTACKS, 1)
        ],
    }


def _exits(state: int, count: int, kinds: list[str], rng: random.Random) -> dict[str, Any]:
    """The first leads on round a ring, so that every state is reached."""
    events = rng.sample(kinds, rng.choice(EXITS))
    targets = [(state + 1) % count, *(rng.randrange(count) for _ in events[1:])]
    weights = [rng.uniform(1, 4) for _ in events]
    exits = {}
    for event, target, weight in zip(events, targets, weights, strict=True):
        soonest = rng.randint(0, 2)
        after = (soonest, soonest + rng.randint(1, 3))
        exits[event] = {"to": f"q{target}", "p": weight / sum(weights), "after": after}
    return exits
