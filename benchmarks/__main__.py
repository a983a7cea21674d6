"""Prints the tables of the docs.

python -m benchmarks DATA [NAME]... [--seeds N]
"""

import argparse
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.table import Setup

NAMES = (
    *("plants", "plc-logs", "simulated", "ablation", "event-paper", "tabular"),
    *("replays", "protocols", "int8", "training", "long-recordings", "flash", "history", "speed"),
)

parser = argparse.ArgumentParser("python -m benchmarks", description="Prints the docs' tables.")
parser.add_argument("data", type=Path, help="the folder with the public data sets")
parser.add_argument("names", nargs="*", metavar="name", help=f"of {', '.join(NAMES)}; or all")
parser.add_argument("--seeds", type=int, help="instead of each benchmark's own number")
arguments = parser.parse_args()
if unknown := set(arguments.names) - set(NAMES):
    parser.error(f"there is no benchmark {', '.join(unknown)}")
if not arguments.data.is_dir():
    parser.error(f"{arguments.data} is not a folder")

for name in arguments.names or NAMES:
    benchmark = import_module(f"benchmarks.{name.replace('-', '_')}")
    with TemporaryDirectory() as work:
        for table in benchmark.tables(Setup(arguments.data, Path(work), arguments.seeds)):
            table.print()
