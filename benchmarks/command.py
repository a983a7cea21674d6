"""The benchmarks go through the `agent` command, as a user does."""

import csv
import json
import subprocess
import sys
from typing import Any

AGENT = (sys.executable, "-m", "agent")


def agent(*arguments: object) -> str:
    done = subprocess.run([*AGENT, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def replay(*arguments: object) -> Any:
    return json.loads(agent("replay", "--json", *arguments))


def score(*arguments: object) -> list[dict[str, str]]:
    return list(csv.DictReader(agent("score", *arguments).splitlines()))
