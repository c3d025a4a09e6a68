"""What each optional part of a problem adds to a run, and what the questions after a run cost."""

import inspect
from pathlib import Path

import numpy as np
import tomli_w

from benchmarks.features import inputs
from benchmarks.features.meters import Site, Timings, command, python

VARIABLES = [{"name": f"x{k}", "lower": 0, "upper": 1, "scatter": 0.01} for k in range(inputs.VARIABLES)]
BASE = {
    "name": "options",
    "variables": VARIABLES,
    "objectives": [{"name": "drag"}],
    "constraints": [{"name": "stress", "max": 0.4}],
    "solver": {"python": "solver:solve"},
    "run": {"seed": 1},
}
TARGET = np.cumsum(np.linspace(0.2, 0.8, inputs.VARIABLES)).tolist()
OPTIONS: dict[str, dict] = {
    "One objective": {},
    "A plan, `lhs`": {"run": {"seed": 1, "algorithm": "lhs"}},
    "A known equality": {"constraints": [{"name": "total", "formula": "x0 + x1 + x2", "min": 1, "max": 1}]},
    "Three cases": {
        "objectives": [{"name": "mean_drag", "formula": "mean(drag)"}],
        "cases": [{"name": f"case{k}", "values": {"load": k}} for k in (1, 2, 3)],
    },
    "Noise": {"solver": {"python": "solver:solve", "values": {"noise": 0.05}}, "run": {"seed": 1, "noisy": True}},
    "Two fidelities": {
        "fidelities": [
            {"name": "coarse", "values": {"load": 1.1}, "cost": 0.1},
            {"name": "fine", "values": {"load": 1}},
        ]
    },
    "A fitted curve": {
        "objectives": [{"name": "misfit", "curves": [{"curve": "sums", "target": TARGET, "sigma": 0.01}]}]
    },
}
SETUP = """
import optserver.core.search.auto
from benchmarks.features.options import BASE, OPTIONS, solve
from optserver import Problem, minimize
"""
MIDDLE = {variable["name"]: 0.5 for variable in VARIABLES}
SLICES_DRAWN = "[...drawn].some((chart) => chart.closest('#slices'))"


def solve(design: dict) -> dict:
    import itertools
    import random

    x = [value for name, value in design.items() if name.startswith("x")]
    drag = sum((k + 1) * (value - 0.3 * design.get("load", 1) * x[k - 1] - 0.2) ** 2 for k, value in enumerate(x))
    sums = list(itertools.accumulate(value + 0.2 * value**2 for value in x))
    return {"drag": drag + random.gauss(0, design.get("noise", 0)), "stress": x[0] - x[2] ** 2, "sums": sums}


def write_problem(folder: Path, keys: dict) -> Path:
    folder.mkdir()
    (folder / "solver.py").write_text(inspect.getsource(solve))
    (folder / "problem.toml").write_text(tomli_w.dumps(BASE | keys))
    return folder / "problem.toml"


def mixing(folder: Path, site: Site, budget: int) -> Timings:
    for index, (feature, keys) in enumerate(OPTIONS.items()):
        call = f"minimize(solve, Problem.from_dict(BASE | OPTIONS[{feature!r}]), budget={budget})"
        yield feature, "Python", python(call, SETUP)
        file = write_problem(folder / str(index), keys)
        yield feature, "CLI", command("run", file, "--budget", budget, data=folder / "data")


def asking(folder: Path, site: Site, results: int) -> Timings:
    """Each call through Python includes fitting its models. The API fits them for its first answer."""
    setup = f"{SETUP}\nresult = minimize(solve, Problem.from_dict(BASE), algorithm='lhs', budget={results})"
    yield "A prediction", "Python", python(f"result.predict({MIDDLE})['drag']", setup)
    yield "Tolerances", "Python", python("result.explore().tolerances()", setup)
    file, table = write_problem(folder / "case", {}), inputs.results_table(folder / "old.csv", results)
    run = site.client.submit(file, earlier=[table], algorithm="lhs", budget=2)
    run.wait()
    yield "The first prediction", "API", site.time(lambda: run.predict(MIDDLE))
    yield "Another prediction", "API", site.time(lambda: run.predict(MIDDLE | {"x0": 0.4}))
    yield "Active constraints", "API", site.get(f"runs/{run.id}/active-constraints")
    yield "Tolerances", "API", site.time(run.tolerances)
    yield "Explore, to its first slice", "Page", site.page(f"/runs/{run.id}/explore/", SLICES_DRAWN)
