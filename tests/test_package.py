import json
import os
import subprocess
import sys
import zipfile

from tests.helpers import ROOT

REPLAY_FROM_THE_WHEEL = """
import sys
sys.modules["torch"] = sys.modules["onnx"] = None
import agent, simulators
assert all("unpacked" in package.__file__ for package in (agent, simulators))
from agent.cli import main
main()
"""


def test_replay_works_from_a_wheel_without_the_checkout_or_torch(tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "unpacked")
    done = subprocess.run(
        [sys.executable, "-c", REPLAY_FROM_THE_WHEEL, "replay", "--json"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "unpacked")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["detected"] == 7
