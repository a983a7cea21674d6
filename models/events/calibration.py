"""Making the network's probabilities mean what they say."""

import torch
from torch import Tensor

from models.events.network import EventNetwork, blend

TEMPERATURES = [step / 20 for step in range(16, 41)]
HEDGES = [step / 50 for step in range(6)]


@torch.no_grad()
def calibrate(network: EventNetwork, rows: Tensor) -> float:
    """Set the temperature and the hedge from held-out rows, and return the log-loss on them."""
    views = network.both_views(rows[:, :-1])

    def losses(temperature: float, hedge: float) -> Tensor:
        came = blend(views, temperature, hedge).gather(1, rows[:, -1:] - 1)
        return -came.clamp(min=1e-30).log()

    def best(hedge: float) -> tuple[Tensor, float]:
        temperature = min(TEMPERATURES, key=lambda t: float(losses(t, hedge).mean()))
        return losses(temperature, hedge), temperature

    fits = {hedge: best(hedge) for hedge in HEDGES}
    least = min((each for each, _ in fits.values()), key=lambda each: float(each.mean()))
    # Hedging prevents false alarms, so take as much as is not measurably worse. Where long
    # contexts really decide what comes next, that is none.
    hedge = max(hedge for hedge, (each, _) in fits.items() if _within_noise(each - least))
    each, temperature = fits[hedge]
    network.temperature.fill_(temperature)
    network.hedge.fill_(hedge)
    return float(each.mean())


def _within_noise(differences: Tensor) -> bool:
    standard_error = differences.std(correction=0) / len(differences) ** 0.5
    return bool(differences.mean() <= 2 * standard_error)
