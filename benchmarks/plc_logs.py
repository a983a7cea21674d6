"""False alerts on two real PLC logs: trained on the first 70% of each, scored on the rest.

python -m benchmarks.plc_logs DATA
"""

import sys
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.command import agent, score

TRAINING_SHARE = 0.7
SEEDS = range(3)


def main(folder: Path, work: Path) -> None:
    early, late, model = work / "early.csv", work / "late.csv", work / "model"
    for name in ("Conv_Log0.csv", "log1.csv"):
        header, *lines = (folder / name).read_text().splitlines(keepends=True)
        cut = int(TRAINING_SHARE * len(lines))
        early.write_text("".join([header, *lines[:cut]]))
        late.write_text("".join([header, *lines[cut:]]))
        for seed in SEEDS:
            agent("train", early, "--out", model, "--seed", seed)
            alarms = [row["alarm"] == "1" for row in score(model, late)]
            opened = sum(now and not before for before, now in pairwise([False, *alarms]))
            print(f"{name}, seed {seed}: {opened} false alerts in {len(alarms)} scans")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(sys.argv[1], "plc-logs"), Path(temporary))
