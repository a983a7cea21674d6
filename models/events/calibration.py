"""What held-out events say of the blend and of each machine's limits."""

from collections.abc import Sequence
from functools import cache
from itertools import chain

import numpy as np

from agent.detection.events.forecast import States, Walker
from agent.detection.events.frequency import Frequencies
from agent.detection.events.model import Blend
from agent.detection.events.stream import Burst
from agent.detection.layout import Event
from agent.detection.runtime import Network
from agent.scans import Floats, Integers
from models.tails import LEAST_SAMPLES, ceiling

NETWORK_SHARES = (0.5, 0.7, 0.3, 0.8, 0.1, 0.9, 0.03, 0.99, 0.01, 0.999, 0.001)
NOVELTIES = (0.1, 0.3, 1.0, 3.0, 10.0)
SCORED_AT_ONCE = 1_024

HIGHEST_THRESHOLD = 0.01
LOWEST_THRESHOLD = 1e-7
MARGIN = 1 / 3  # the threshold is at most this share of the least likely held-out event
ODDS = 10
OUTLIERS = 1e-4
LEAST_NEWCOMERS = 5
LEAST_FREQUENCY_LIMIT = 20.0  # which chance reaches once in e^20 choices


def choose_blend(graph: bytes, walker: Walker, rows: Integers) -> tuple[Blend, Floats]:
    """Also the probability that it gives to each row's last event."""
    if not len(rows):
        return Blend(network_share=min(NETWORK_SHARES), novelty=1), np.empty(0)
    network, came = Network(graph), rows[:, -1] - 1
    batches = np.array_split(rows, 1 + len(rows) // SCORED_AT_ONCE)
    learnt = np.concatenate([network(b[:, :-1])[range(len(b)), b[:, -1] - 1] for b in batches])

    @cache
    def counted(states: States, event: int) -> list[float]:
        return [walker.probability(states, event + 1, novelty) for novelty in NOVELTIES]

    places = map(walker.walk, rows[:, :-1].tolist())
    by_novelty = np.array(list(map(counted, places, came.tolist()))).T

    def best(share: float) -> tuple[Floats, float]:
        losses = -np.log(share * learnt + (1 - share) * by_novelty)
        place = int(losses.mean(axis=1).argmin())
        return losses[place], NOVELTIES[place]

    fits = {share: best(share) for share in NETWORK_SHARES}
    least = min((losses for losses, _ in fits.values()), key=np.mean)
    # Each covers for the other's false alarms, so take the most even blend that is no worse.
    share = next(s for s, (losses, _) in fits.items() if _within_noise(losses - least))
    losses, novelty = fits[share]
    return Blend(network_share=share, novelty=novelty), np.exp(-losses)


def threshold(probabilities: Floats, weight: float) -> float:
    """From one machine's held-out events, of which each came 1 / `weight` times."""
    surprises = np.sort(-np.log(probabilities))[::-1][:: round(1 / weight)]
    if len(surprises) < LEAST_SAMPLES:
        return 0
    surprises = surprises[int(OUTLIERS * len(surprises)) :]
    allowed = min(MARGIN * np.exp(-surprises[0]), np.exp(-ceiling(surprises, ODDS)))
    return float(np.clip(allowed, LOWEST_THRESHOLD, HIGHEST_THRESHOLD))


def newcomers(counts: Sequence[int]) -> float:
    """As many new kinds will come as came only once (Good and Turing). A few are no such sign."""
    once = counts.count(1)
    return once / sum(counts) if once >= max(LEAST_NEWCOMERS, sum(counts) / 1_000) else 0


def frequency_limit(
    walker: Walker, vocabulary: Sequence[Event], runs: Sequence[list[Burst]]
) -> float:
    """A machine whose habits changed during training gets room to change them again."""
    frequencies = Frequencies(walker, vocabulary, np.inf)
    for burst in chain.from_iterable(runs):
        frequencies.take(burst)
    return max(LEAST_FREQUENCY_LIMIT, 2 * frequencies.peak)


def _within_noise(differences: Floats) -> bool:
    return bool(differences.mean() <= 2 * differences.std() / len(differences) ** 0.5)
