"""From moving a slider until every slice in view is drawn again, in Chromium, on a real server."""

import tempfile
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import sync_playwright

from tests.chromium import launch
from tests.servers import Server

MOVES = 20
WIDTHS = (1280, 3600)  # at the last, all 30 variables are in view
MAKE_RUN = """
    import numpy as np
    from optserver.core.problem import Problem
    from optserver.runs import lifecycle, projects, steering
    from optserver.teams import accounts

    names, rng = [f"x{k}" for k in range(30)], np.random.default_rng(0)
    problem = Problem.from_dict({
        "variables": [{"name": name, "lower": 0, "upper": 1} for name in names],
        "objectives": [{"name": "f"}],
        "constraints": [{"name": name, "max": 1} for name in "abc"],
        "solver": {"manual": True},
    })
    run = lifecycle.start(projects.create(accounts.first_team(), problem, {}, None), None)
    lifecycle.pause(run)
    mix = rng.standard_normal((30, 4)) / np.arange(1, 31)[:, None]
    results = [(x, np.sin(2 * x @ mix) + x**2 @ mix) for x in rng.random((1000, 30))]
    named = [steering.EarlierResult(dict(zip(names, x.tolist())), dict(zip("fabc", y.tolist()))) for x, y in results]
    steering.add_earlier(run, named)
    print(run.get_absolute_url())
"""
MOVE = """async (position) => {
  const slider = document.querySelector(".slider [type=range]");
  const drawn = new Promise((done) => window.slices.addEventListener("drawn", done, { once: true }));
  const started = performance.now();
  slider.value = position;
  slider.dispatchEvent(new Event("input"));
  await drawn;
  await new Promise((done) => setTimeout(done)); // the other slices are drawn in the same frame
  return performance.now() - started;
}"""


def report_redraw() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder), workers=0) as server,
        sync_playwright() as driver,
    ):
        context = launch(driver).new_context(base_url=server.url)
        context.add_cookies([{"name": "sessionid", "value": server.admin_session, "url": server.url}])
        context.set_default_timeout(600_000)
        page, process = context.new_page(), psutil.Process(server.process.pid)
        path, before = server.python(MAKE_RUN), sum(process.cpu_times()[:2])
        page.goto(f"{path}explore/")
        page.locator(".slice-head .badge").nth(3).wait_for()
        print(f"Opening it took the server {sum(process.cpu_times()[:2]) - before:.1f} s of CPU time.")
        page.evaluate("document.getElementById('pair').hidden = true; content.style.maxWidth = 'none'")
        browser = context.new_cdp_session(page)
        browser.send("Performance.enable", {"timeDomain": "threadTicks"})

        def read_cpu_times() -> np.ndarray:
            metrics = {metric["name"]: metric["value"] for metric in browser.send("Performance.getMetrics")["metrics"]}
            return np.array([sum(process.cpu_times()[:2]), metrics["TaskDuration"]])

        print("| Window | Median | Slowest tenth | The server's CPU time | The page's CPU time | Load |")
        for width in WIDTHS:
            page.set_viewport_size({"width": width, "height": 900})
            page.wait_for_timeout(3000)
            page.evaluate(MOVE, 0)
            before = read_cpu_times()
            times = [page.evaluate(MOVE, 5 + 6 * move) for move in range(MOVES)]
            spent = " | ".join(f"{each:.0f} ms" for each in 1000 * (read_cpu_times() - before) / MOVES)
            middle, slow = np.quantile(times, [0.5, 0.9])
            print(f"| {width} px | {middle:.0f} ms | {slow:.0f} ms | {spent} | {psutil.getloadavg()[0]:.1f} |")
