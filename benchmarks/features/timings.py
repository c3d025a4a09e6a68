"""What is timed. Each group takes a folder, a running site and a size, and yields (feature, interface, cost)."""

import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.features import inputs, options
from benchmarks.features.meters import Cost, Site, Timings, command, peak_megabytes, python
from tests.servers import Server

LOOP = """
import optserver.core.search.auto, optserver.core.search.ipe
from benchmarks.features.inputs import cloud, problem_keys, solve
from optserver import Problem, layout, minimize
from scipy.spatial.distance import cdist
"""
FRONT_DRAWN = "[...drawn].some((chart) => chart.closest('#front'))"
MAP_DRAWN = "document.querySelector('[data-map]')?.mapView?.plot.pixels.length"


def starting(folder: Path, site: Site, size: int) -> Timings:
    yield "`from optserver import Optimizer, Problem`", "Python", python("from optserver import Optimizer, Problem")
    yield "`--help`", "CLI", command("--help", data=folder)
    for when in ("on a new data folder", "again"):
        started = time.perf_counter()
        with Server(folder) as server:
            seconds = time.perf_counter() - started
            yield f"`serve` {when}, to the login link", "CLI", Cost(seconds, peak_megabytes(server))
    table, cache = inputs.cloud_table(folder / "cloud.csv", 100), str(folder / "compiled")
    first = command("map", table, "--out", folder / "map.csv", data=folder, NUMBA_CACHE_DIR=cache)
    yield "The first map after an install, 100 points", "CLI", first


def searching(folder: Path, site: Site, budget: int) -> Timings:
    """The solver takes no time, so all of it is optserver's own."""
    file = inputs.problem_file(folder / "case")
    for algorithm in ("auto", "ipe", "ga"):
        call = f"minimize(solve, Problem.from_dict(problem_keys()), algorithm='{algorithm}', budget={budget})"
        yield f"A run of `{algorithm}`", "Python", python(call, LOOP)
    yield "A run of `auto`", "CLI", command("run", file, "--budget", budget, data=folder / "data")
    yield "A run of `auto`", "API", site.time(lambda: site.client.submit(file, budget=budget).wait())
    run = next(site.client.items("runs"))["id"]
    yield "Its page, to the first map", "Page", site.page(f"/runs/{run}/", MAP_DRAWN)
    study = ("study", file, "--algorithm", "ga", "--seeds", 4, "--budget", budget // 4)
    yield "A study of 4 runs of `ga`", "CLI", command(*study, data=folder / "data")


def storing(folder: Path, site: Site, rows: int) -> Timings:
    file, table = inputs.problem_file(folder / "case"), inputs.results_table(folder / "old.csv", rows)
    data, archive, backup = folder / "data", folder / "project.zip", folder / "backup.zip"
    yield "Import a table, solve 8 more", "CLI", command("run", file, "--from", table, "--budget", 8, data=data)
    yield "Resume, solve 8 more", "CLI", command("run", file, "--budget", 16, data=data)
    yield "Export CSV", "CLI", command("export", file, folder / "out.csv", data=data)
    yield "Export an archive", "CLI", command("export", file, archive, data=data)
    yield "Import an archive", "CLI", command("import", archive, data=folder / "other")
    yield "Back up", "CLI", command("backup", backup, data=data)
    yield "Restore", "CLI", command("restore", backup, data=folder / "restored")

    run = site.client.submit(file, budget=8)
    address, project = f"runs/{run.id}", run.wait()["project_id"]
    yield "Import a table", "API", site.time(lambda: run.add_earlier(table))
    yield "The run's page, to the front", "Page", site.page(f"/{address}/", FRONT_DRAWN)
    yield "The project's page", "Page", site.page(f"/projects/{project}/")
    yield "An evaluation's page", "Page", site.page(f"/{address}/evaluations/{rows}/")
    for feature, path in {
        "The front": "front",
        "Failures by cause": "failures",
        "Importance": "importance",
        "Hypervolume over time": "progress",
        "The report": "report",
        "Export CSV": "export.csv",
        "Export JSON": "export.json",
    }.items():
        yield feature, "API", site.get(f"{address}/{path}")
    yield "Export an archive", "API", site.get(f"projects/{project}/archive")


def widening(folder: Path, site: Site, variables: int) -> Timings:
    file = inputs.problem_file(folder / "case", variables)
    call = f"minimize(solve, Problem.from_dict(problem_keys({variables})), budget=200)"
    yield "200 evaluations of `auto`", "Python", python(call, LOOP)
    yield "`check`", "CLI", command("check", file, data=folder)
    yield "200 evaluations of `ipe`", "CLI", command("run", file, "--algorithm", "ipe", "--budget", 200, data=folder)
    run = site.client.submit(file, algorithm="ipe", budget=200)
    yield "The problem's form", "Page", site.page(f"/projects/{run.wait()['project_id']}/edit/")
    yield "The run's page, to the front", "Page", site.page(f"/runs/{run.id}/", FRONT_DRAWN)
    yield "The report", "API", site.get(f"runs/{run.id}/report")


def mapping(folder: Path, site: Site, points: int) -> Timings:
    setup = f"{LOOP}\nlayout(cdist(*2 * [cloud(20)]))\ndistances = cdist(*2 * [cloud({points})])"
    yield "`layout`", "Python", python("layout(distances)", setup)
    table = inputs.cloud_table(folder / "cloud.csv", points)
    yield "`map` to a picture", "CLI", command("map", table, "--out", folder / "map.png", data=folder)
    client, rows = site.client, inputs.cloud(points).tolist()
    address = f"maps/{client.request('POST', f'teams/{client.team_id()}/maps', json={'name': 'cloud'}).json()['id']}"

    def send_and_wait() -> None:
        client.request("PUT", f"{address}/generations/0", json={"rows": rows})
        while client.request("GET", address).json()["pending"]:
            time.sleep(0.02)

    yield "Send a population, wait for its map", "API", site.time(send_and_wait)
    yield "Its page", "Page", site.page(f"/{address}/", MAP_DRAWN)


GROUPS: dict[str, tuple[Callable[[Path, Site, int], Timings], str, tuple[int, ...]]] = {
    "starting": (starting, "", (1,)),
    "searching": (searching, "evaluations", (40, 200, 2000)),
    "storing": (storing, "stored evaluations", (500, 5000, 50_000)),
    "widening": (widening, "variables", (5, 50, 500)),
    "mixing": (options.mixing, "in the budget", (20, 60)),
    "asking": (options.asking, "results", (60, 600, 6000)),
    "mapping": (mapping, "points", (100, 1000, 10_000)),
}
