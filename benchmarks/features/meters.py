"""Seconds and peak memory of one use of an interface. Linux only."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from playwright.sync_api import Browser, sync_playwright

from optserver.client import Client
from tests.chromium import launch
from tests.servers import COMMAND, Server, environment


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.{2 if self.seconds < 10 else 0}f} s, {self.megabytes:.0f} MB"


Timings = Iterator[tuple[str, str, Cost]]
"""Of each feature: its name, the interface and the cost."""

# A child's peak memory starts at its parent's, so the parent is a bare interpreter rather than this process.
LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - started, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


def _process(command: list[str], env: dict[str, str]) -> tuple[Cost, list[str]]:
    """Its cost, and the words that it printed."""
    done = subprocess.run([sys.executable, "-Sc", LAUNCHER, *command], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    *printed, seconds, megabytes = done.stdout.split()
    return Cost(float(seconds), float(megabytes)), printed


def command(*arguments: object, data: Path, **env: str) -> Cost:
    """From start to exit."""
    return _process([*COMMAND, *map(str, arguments)], environment(data, **env))[0]


def python(statement: str, setup: str = "") -> Cost:
    """In a new interpreter. The set-up counts towards memory only."""
    program = f"import time\n{setup}\nstarted = time.perf_counter()\n{statement}\nprint(time.perf_counter() - started)"
    cost, printed = _process([sys.executable, "-c", program], dict(os.environ))
    return Cost(float(printed[-1]), cost.megabytes)


def _processes(server: Server) -> list[Path]:
    parent = psutil.Process(server.process.pid)
    return [Path("/proc", str(process.pid)) for process in (parent, *parent.children(recursive=True))]


def peak_megabytes(server: Server) -> float:
    """Of the server's largest process."""
    peaks: list[int] = []
    for folder in _processes(server):
        with suppress(OSError):
            peaks += map(int, re.findall(r"VmHWM:\s+(\d+)", (folder / "status").read_text()))
    return max(peaks) / 1024


class Site:
    """A running server, as its API and its pages."""

    def __init__(self, server: Server, browser: Browser) -> None:
        self._server, self._browser = server, browser
        self.client = Client(server.url, server.admin_token)

    def time(self, action: Callable[[], object]) -> Cost:
        for folder in _processes(self._server):
            with suppress(OSError):
                (folder / "clear_refs").write_text("5")  # resets the peak
        started = time.perf_counter()
        action()
        return Cost(time.perf_counter() - started, peak_megabytes(self._server))

    def get(self, path: str) -> Cost:
        return self.time(lambda: self.client.request("GET", path))

    def page(self, path: str, ready: str = "document.readyState === 'complete'") -> Cost:
        """With an empty browser cache, until a script expression is true."""
        context = self._browser.new_context(base_url=self._server.url, bypass_csp=True)
        context.add_cookies([{"name": "sessionid", "value": self._server.admin_session, "url": self._server.url}])
        page = context.new_page()
        page.add_init_script("window.drawn = new Set(); addEventListener('drawn', (event) => drawn.add(event.target))")
        page.wait_for_timeout(1000)  # for the browser to finish starting the tab

        def load() -> None:
            assert page.goto(path, wait_until="commit").ok
            page.wait_for_function(ready, polling=10, timeout=300_000)

        with context:
            return self.time(load)


@contextmanager
def site(folder: Path) -> Iterator[Site]:
    with Server(folder) as server, sync_playwright() as driver:
        yield Site(server, launch(driver))
