"""A light run's speed alone and beside a heavy run: python -m benchmarks.cluster.fairness [seconds] [heavy case...]"""

import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from optserver.core import limits
from tests.cluster import Cluster
from tests.servers import wait_for

# Variables, objectives and constraints
HEAVY = {"large": (200, 8, 0), "largest": (limits.VARIABLES, limits.OBJECTIVES, limits.CONSTRAINTS)}
LIGHT, LIGHT_SOLVE_SECONDS, SLOTS = (4, 1, 0), 0.5, 2
SOLVER = """
import time
def solve(design):
    time.sleep({seconds})
    x = list(design.values())
    outputs = {{f"f{{k}}": sum((value - (k + 3) / 14) ** 2 for value in x) for k in range({objectives})}}
    return outputs | {{f"g{{k}}": x[k] + x[k + 1] - 1.95 for k in range({constraints})}}
"""


def make_project(cluster: Cluster, sizes: tuple[int, int, int], seconds: float, tag: str) -> str:
    variables, objectives, constraints = sizes
    return cluster.project(
        {"solver.py": SOLVER.format(seconds=seconds, objectives=objectives, constraints=constraints)},
        variables=[{"name": f"x{k}", "lower": 0, "upper": 1} for k in range(variables)],
        objectives=[{"name": f"f{k}"} for k in range(objectives)],
        constraints=[{"name": f"g{k}", "max": 0} for k in range(constraints)],
        solver={"python": "solver:solve", "tags": [tag]},
        run={"algorithm": "auto", "budget": 10_000},
    )


def count_results(cluster: Cluster, run: str) -> int:
    return cluster.call("GET", f"runs/{run}/evaluations?status=ok&limit=1")["count"]


def measure_speed(cluster: Cluster, project: str, seconds: float) -> float:
    """Evaluations a second of a new run, from its first result on."""
    run = cluster.start(project)
    first = wait_for(lambda: count_results(cluster, run))
    started = time.monotonic()
    time.sleep(seconds)
    speed = (count_results(cluster, run) - first) / (time.monotonic() - started)
    cluster.call("POST", f"runs/{run}/cancel")
    return speed


def count_cpu_seconds(cluster: Cluster) -> float:
    """Of the coordinator, with the processes that take its steps."""
    (coordinator,) = (p for p in psutil.Process(cluster.server.process.pid).children() if "coordinator" in p.cmdline())
    total = 0.0
    for process in (coordinator, *coordinator.children()):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:2])
    return total


def main(seconds: float, cases: list[str]) -> None:
    print(f"Load before: {psutil.getloadavg()[0]:.1f}")
    print("| Heavy run | Light run alone | Beside it | Kept | Heavy run's results | Coordinator's cores |")
    for case in cases:
        with tempfile.TemporaryDirectory() as scratch, Cluster(Path(scratch)) as cluster:
            for tag, slots in (("light", SLOTS), ("heavy", 8)):
                cluster.add_worker("local", slots, "--quiet", "--tag", tag)
            light = make_project(cluster, LIGHT, LIGHT_SOLVE_SECONDS, "light")
            measure_speed(cluster, light, 5)  # loads the libraries
            alone = measure_speed(cluster, light, seconds)
            heavy = cluster.start(make_project(cluster, HEAVY[case], 0, "heavy"))
            wait_for(lambda: count_results(cluster, heavy) >= 24, 900)  # noqa: B023  # by then it fits models
            cpu_before, started = count_cpu_seconds(cluster), time.monotonic()
            beside = measure_speed(cluster, light, seconds)
            cores = (count_cpu_seconds(cluster) - cpu_before) / (time.monotonic() - started)
            assert cluster.run(heavy)["state"] == "running"
            speeds = f"{alone:.2f}/s | {beside:.2f}/s | {beside / alone:.0%}"
            print(f"| {HEAVY[case]} | {speeds} | {count_results(cluster, heavy)} | {cores:.2f} |", flush=True)


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 60, sys.argv[2:] or list(HEAVY))
