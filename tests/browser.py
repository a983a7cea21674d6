"""The console as a process of its own, and real Chromium."""

import os
import subprocess
from contextlib import contextmanager

from selenium.webdriver import Chrome, ChromeOptions, ChromeService

from tests.helpers import AGENT, free_port
from tests.peers.receivers import program

QUIET = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --no-proxy-server"
)


@contextmanager
def console(database, *options):
    """Yields its address."""
    listen = f"127.0.0.1:{free_port()}"
    command = [*AGENT, "console", "--db", database, "--listen", listen, *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            greeting = process.stderr.readline()
            assert greeting.startswith("Open "), greeting + process.stderr.read()
            yield greeting.split()[1].rstrip("/")
        finally:
            process.terminate()
            try:
                log = process.communicate(timeout=30)[1]
            finally:
                process.kill()
    assert (process.returncode, "Traceback" in log) == (0, False), log


@contextmanager
def chromium():
    options = ChromeOptions()
    options.binary_location = program("chromium")
    # No name resolves, so a page that needed the internet would fail here.
    rules = "--host-resolver-rules=MAP evil.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    for flag in (*QUIET.split(), rules, *["--no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with Chrome(options, ChromeService(program("chromedriver"))) as browser:
        browser.implicitly_wait(20)
        browser.set_window_size(1280, 900)
        yield browser
