"""The bundled plants on both protocols, with seeds that training did not use.

python -m benchmarks.replays
"""

import json
import time
from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.command import agent, replay

SEEDS = range(1, 21)


def main(work: Path) -> None:
    database = work / "replay.db"
    for scenario, protocol in product(("water", "paper"), ("modbus", "opcua")):
        cards, seconds, shown = [], [], 0
        for seed in SEEDS:
            began = time.perf_counter()
            card = replay(scenario, "--protocol", protocol, "--seed", seed, "--db", database)
            seconds.append(time.perf_counter() - began)
            cards.append(card)
            listed = {a["id"] for a in json.loads(agent("alerts", "--json", "--db", database))}
            shown += sum(bool(listed & set(result["alerts"])) for result in card["results"])
        attacks, found, false = (
            sum(card[key] for card in cards) for key in ("attacks", "detected", "false_alarms")
        )
        print(
            f"{scenario} over {protocol}: {found} of {attacks} found, {shown} in `agent alerts`, "
            f"{false} false alarms, {median(seconds):.1f} s a replay"
        )
        delays = defaultdict(list)
        for result in (result for card in cards for result in card["results"]):
            if result["detected"]:
                delays[result["attack"]].append(result["delay_seconds"])
        for attack, each in delays.items():
            print(f"  {attack}: median delay {median(each):g} s, longest {max(each):g} s")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder))
