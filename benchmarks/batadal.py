"""Trained on BATADAL's normal year, with its attacked half year served over each protocol.

python -m benchmarks.batadal DATA
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.command import agent, replay

SEEDS = range(3)


def main(folder: Path, work: Path) -> None:
    model = work / "batadal.model"
    for seed in SEEDS:
        agent("train", folder / "BATADAL_dataset03.csv", "--out", model, "--seed", seed)
        for protocol in ("modbus", "opcua"):
            card = replay(
                *(folder / "BATADAL_dataset04.csv", "--attacks", folder / "dataset04_attacks.csv"),
                *("--model", model, "--protocol", protocol, "--db", work / "replay.db"),
            )
            hours = [r["delay_seconds"] / 3600 for r in card["results"] if r["detected"]]
            print(
                f"seed {seed} over {protocol}: {card['detected']} of {card['attacks']} found, "
                f"after {' '.join(f'{h:g}' for h in hours)} hours; {card['false_alarms']} false "
                f"alerts; {card['normal_in_alarm']:.1%} of normal hours in alarm"
            )


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(sys.argv[1], "batadal"), Path(temporary))
