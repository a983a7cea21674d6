"""What goes wrong in a healthy plant, and must raise no alert."""

import math
from typing import Literal

from agent.config.toml import Duration, Section
from agent.times import SECOND


class Disturbance(Section):
    kind: Literal["spike", "dropout", "lag"]
    tag: str
    every: Duration
    lasts: Duration = SECOND
    by: float = 0.0  # of a spike

    def distort(self, value: float, previous: float, elapsed: int, interval: int) -> float:
        """The tag as it is reported, from its true value now and a scan ago."""
        phase = elapsed % self.every
        if elapsed < self.every or phase >= (interval if self.kind == "spike" else self.lasts):
            return value
        return {"spike": value + self.by, "dropout": math.nan, "lag": previous}[self.kind]
