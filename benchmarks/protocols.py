"""Trained on BATADAL's normal year, with its attacked half year served over each protocol."""

from collections.abc import Iterator

from benchmarks.command import agent, replay
from benchmarks.table import Setup, Table


def tables(setup: Setup) -> Iterator[Table]:
    header = ("Protocol", "Attacks found", "After hours", "False alerts", "Normal hours in alarm")
    yield Table("BATADAL over the protocols", header, _rows(setup))


def _rows(setup: Setup) -> Iterator[list[object]]:
    folder, model = setup.data / "batadal", setup.work / "batadal.model"
    agent("train", folder / "BATADAL_dataset03.csv", "--out", model)
    for protocol in ("modbus", "opcua"):
        card = replay(
            *(folder / "BATADAL_dataset04.csv", "--attacks", folder / "dataset04_attacks.csv"),
            *("--model", model, "--protocol", protocol, "--db", setup.work / "replay.db"),
        )
        hours = [r["delay_seconds"] / 3600 for r in card["results"] if r["detected"]]
        yield [
            protocol,
            f"{card['detected']} of {card['attacks']}",
            ", ".join(f"{delay:g}" for delay in hours),
            card["false_alarms"],
            f"{card['normal_in_alarm']:.1%}",
        ]
