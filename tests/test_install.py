"""The unit, the bundle and the installer."""

import os
import platform
import shutil
import subprocess
import sys

import pytest

from tests.helpers import ROOT
from tests.peers.libmodbus import need

UNIT = "plc-edge-agent.service"
OFFLINE = ("unshare", "--map-root-user", "--net")


def call(*command):
    environment = os.environ | {"PYTHON": sys.executable}
    return subprocess.run(command, capture_output=True, text=True, env=environment)


def succeed(*command):
    done = call(*command)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    ("name", "drop_in"), [(UNIT, None), (UNIT, "serial.conf"), ("plc-edge-console.service", None)]
)
def test_the_unit_verifies_strictly_and_its_exposure_is_at_most_2(tmp_path, name, drop_in):
    need("systemd-analyze")
    text = (ROOT / "systemd" / name).read_text()
    unit = tmp_path / name
    unit.write_text(text.replace("/opt/plc-edge-agent/current/bin/agent", sys.executable))
    if drop_in:
        (folder := tmp_path / f"{UNIT}.d").mkdir()
        shutil.copy(ROOT / "systemd" / drop_in, folder)
    verify = ("systemd-analyze", "verify", "--recursive-errors=no", unit)
    assert succeed(*verify) == ""
    succeed("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)
    unit.write_text(unit.read_text().replace("RestartSec", "RestartSeconds"))
    assert call(*verify).returncode


def test_a_bundle_installs_and_upgrades_with_no_network(tmp_path):
    need("systemctl", "unshare")
    succeed(ROOT / "systemd/bundle", platform.machine(), tmp_path)
    succeed("tar", "xf", *tmp_path.glob("*.tar.gz"), "-C", tmp_path)
    (install,), root = tmp_path.glob("*/systemd/install"), tmp_path / "scratch root"
    home, config = root / "opt/plc-edge-agent", root / "etc/plc-edge-agent/agent.toml"

    assert "Nothing was started" in succeed(*OFFLINE, install, "--root", root)
    assert (root / "etc/systemd/system/multi-user.target.wants" / UNIT).is_symlink()
    assert "plc-edge-agent:x:" in (root / "etc/passwd").read_text()
    assert not list(home.glob("*/lib/*/site-packages/torch"))
    replay = 'ip link set lo up && cd "$1" && usr/local/bin/agent replay'
    assert "Found 7 of 7" in succeed(*OFFLINE, "sh", "-c", replay, "sh", root)

    config.write_text("# mine")
    (data := root / "var/lib/plc-edge-agent/agent.db").write_text("mine too")
    first = (home / "current").resolve()
    (home / "release-older").mkdir()
    succeed(*OFFLINE, install, "--root", root)
    second = (home / "current").resolve()
    assert (config.read_text(), data.read_text()) == ("# mine", "mine too")
    assert sorted(home.glob("release-*")) == sorted([first, second])

    os.truncate(next(tmp_path.glob("*/wheels/numpy*")), 1000)
    assert "the bundle is damaged" in call(*OFFLINE, install, "--root", root).stderr
    (install.parent.parent / "target").write_text("riscv64 3.11")
    assert "this bundle is for riscv64" in call(*OFFLINE, install, "--root", root).stderr
    assert ((home / "current").resolve(), len([*home.glob("release-*")])) == (second, 2)
