"""The event paper's published run and attacks, through `agent train` and `agent score`.

python -m benchmarks.paper DATA
"""

import csv
import math
import random
import re
import sys
import zipfile
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

from benchmarks.command import agent, score

EVENTS = dict(zip("123456", "abcdeg", strict=True))
THRESHOLD = 0.01
LEAD_IN = 30  # normal events before each attack
SEEDS = range(3)
# From the paper's section 4.3: the last event of each is the first tampered one.
TAMPERED = (
    *("b", "ge", "gad", "gdd", "ggc", "gaba", "gabd", "gabba", "gabce", "gabbce", "gabcad"),
    *("gabbcad", "gabcdgc", "gabcdedgc", "gabbcdedgc"),
)


def published_run(folder: Path) -> str:
    """Each row is an index, a window of 8 events, and the same window shifted by one."""
    rows = list(csv.reader((folder / "PDES dataset.csv").read_text().splitlines()))
    return "".join(EVENTS[code] for code in [*rows[0][1:9], *(row[-1] for row in rows)])


def published_attacks(folder: Path) -> list[str]:
    with zipfile.ZipFile(folder / "attacked dataset.docx") as document:
        paragraphs = ElementTree.fromstring(document.read("word/document.xml")).iterfind(".//{*}p")
    lines = (re.findall("[1-6]", "".join(paragraph.itertext())) for paragraph in paragraphs)
    return ["".join(map(EVENTS.__getitem__, codes)) for codes in lines if codes]


def write_events(path: Path, events: str) -> Path:
    path.write_text("time,event\n" + "".join(f"{t},{event}\n" for t, event in enumerate(events)))
    return path


def probabilities(model: Path, events: str) -> list[float]:
    rows = score(model, write_events(model.with_suffix(".csv"), events))
    return [float(row["event_probability"] or "nan") for row in rows]


def locate(model: Path, normal: str, attacks: Sequence[str]) -> tuple[int, int]:
    """How many attacks are found, and how many of them at their first tampered event."""
    rng = random.Random(0)
    ends = [end for end in range(LEAD_IN, len(normal)) if normal[end - 1] == "e"]
    lead_ins = [normal[end - LEAD_IN : end] for end in rng.choices(ends, k=len(attacks))]
    scored = iter(probabilities(model, "".join(map(str.__add__, lead_ins, attacks))))
    found = located = 0
    for attack in attacks:
        flags = [next(scored) < THRESHOLD for _ in range(LEAD_IN + len(attack))][LEAD_IN:]
        if any(flags):
            found += 1
            located += attack[: flags.index(True) + 1] in TAMPERED
    return found, located


def main(folder: Path, work: Path) -> None:
    run, attacks = published_run(folder), published_attacks(folder)
    cut = len(run) - 8_000
    training, model = write_events(work / "train.csv", run[:cut]), work / "paper.model"
    for seed in SEEDS:
        agent("train", training, "--events", "event", "--out", model, "--seed", seed)
        # The test events get the end of the training run as their past.
        normal = probabilities(model, run[cut - LEAD_IN :])[LEAD_IN:]
        scored = [p for p in normal if not math.isnan(p)]
        found, located = locate(model, run[cut:], attacks)
        print(
            f"seed {seed}: {found} of {len(attacks)} attacks found, {located} at the first "
            f"tampered event; {sum(p < THRESHOLD for p in scored)} of {len(scored)} normal events "
            f"flagged; log-loss {-mean(map(math.log, scored)):.4f}"
        )


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(sys.argv[1], "pdes"), Path(temporary))
