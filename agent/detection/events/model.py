"""What the event detector has learnt."""

from dataclasses import dataclass

from agent.detection.layout import Event, Record
from agent.scans import Floats, Integers


@dataclass(frozen=True)
class Automaton:
    """A row for each transition. The states form layers: one of layer n is reached from state 0
    by the last n events, whatever came before those."""

    sources: Integers
    events: Integers  # by their numbers
    targets: Integers  # 0 from the last layer
    counts: Floats


class Blend(Record):
    """How the network and the automaton make one forecast."""

    network_share: float
    novelty: float  # the visits that a state is allowed for events that never left it


class Wait(Record):
    """A bound on the time from the last of some steps. A step is the events of one scan."""

    steps: tuple[str, ...]
    seen: int  # the extreme in training
    limit: int
    awaited: tuple[str, ...] = ()  # the tags that end it, the most frequent first


class Timing(Record):
    """The waits between the events of some tags."""

    tags: tuple[str, ...]
    quickest: int  # none of the tags can change and change back in less
    longest: tuple[Wait, ...]
    shortest: tuple[Wait, ...]  # the last of its steps is the one that ends the wait


class Guard(Record):
    """The values of an analog tag at which an event comes."""

    event: Event
    tag: str
    seen: tuple[float, float]
    limits: tuple[float, float]


class Machine(Record):
    """Tags whose events depend on each other."""

    tags: tuple[str, ...]
    threshold: float  # 0 where too few events came to judge their order
    newcomers: float  # the chance of a new kind of event, where training kept meeting them
    frequency_limit: float
    timings: tuple[Timing, ...]
    exclusions: tuple[tuple[Event, Event], ...]  # states that never last together


class EventLimits(Record):
    vocabulary: tuple[Event, ...]
    blend: Blend
    machines: tuple[Machine, ...]
    guards: tuple[Guard, ...]


@dataclass(frozen=True)
class EventModel:
    graph: bytes
    automaton: Automaton
    limits: EventLimits
