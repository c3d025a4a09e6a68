"""Energy C beside t-SNE on the designs of real runs: all designs at once, and single generations.

"C, live" is what someone sees who watches the run: each map starts from the one before.
"""

import argparse
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.maps.peers import embed
from benchmarks.paper_experiments.trials import EXAMPLES, solve
from optserver import Problem
from optserver.core.arrays import Floats
from optserver.core.diversity import frames, measures
from optserver.core.diversity.distances import PointSet, genotypes
from optserver.core.search.engine import Search

RUNS = (
    ("naca4412", "auto", 100),
    ("zdt1", "auto", 60),
    ("rastrigin", "auto", 120),
    ("naca4412", "ga", 400),
    ("zdt1", "ga", 300),
    ("rastrigin", "ga", 300),
)
BATCH = 8
METHODS = ("C", "C, live", "t-SNE")


def record(example: str, algorithm: str, budget: int, seed: int) -> dict[str, Floats]:
    """The features of what the page maps after each generation: all designs so far, and that generation."""
    problem = Problem.load(EXAMPLES / example / "problem.toml")
    search = Search(problem, problem.run.replace(algorithm=algorithm, budget=budget, seed=seed))
    history, recorded = search.history, {}
    while len((step := search.step(BATCH)).rows):
        for row in step.rows:
            history.record(row, solve(problem, history.points[row]))
        members = history.unit[np.r_[step.rows, step.proposal.members]]
        if step.proposal.screened is not None:
            members = np.vstack([members, step.proposal.screened])
        recorded[f"all {len(history)}"] = genotypes(search.space, history.unit).features
        recorded[f"generation {len(history)}"] = genotypes(search.space, members).features
    return recorded


def load_views(folder: Path, example: str, algorithm: str, budget: int, seed: int) -> dict[str, list[Floats]]:
    """For each view, the series of maps that ends in the one that is judged."""
    path = folder / f"{example}-{algorithm}-{budget}-{seed}.npz"
    if not path.exists():
        np.savez(path, **record(example, algorithm, budget, seed))
    with np.load(path) as saved:
        whole, single = ([saved[key] for key in saved if key.startswith(kind)] for kind in ("all", "generation"))
    return {"all designs": whole, "middle generation": single[: len(single) // 2 + 1]}


def measure_drift(series: list[Floats], made: list[frames.Frame]) -> float:
    """How far a design that stays moves from one frame to the next, in map radii: the mean over designs and frames."""
    moves = []
    for (before, earlier), (after, later) in pairwise(zip(series, made, strict=True)):
        gaps = cdist(after, before)
        stayed = gaps.min(axis=1) == 0
        moves += np.linalg.norm(later.points - earlier.points[gaps.argmin(axis=1)], axis=1)[stayed].tolist()
    return float(np.mean(moves))


def measure(method: str, series: list[Floats]) -> list[str]:
    distances = cdist(series[-1], series[-1], "cityblock")
    if method == "C, live":
        made = frames.frames([frames.Members([""] * len(each), PointSet(each, "cityblock")) for each in series], "C")
        points, seconds, drift = made[-1].points, "", f"{measure_drift(series, made):.2f}"
    else:
        started = time.process_time()
        points = embed(method, distances)
        seconds, drift = f"{time.process_time() - started:.2g}", ""
    trustworthiness = measures.trustworthiness(distances, points)
    return [f"{trustworthiness:.3f}", f"{measures.rank_correlation(distances, points):.2f}", seconds, drift]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[11])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--designs", type=Path, help="a folder that keeps the runs' designs for the next time")
    options = parser.parse_args()
    for method in set(options.methods) - {"C, live"}:
        embed(method, 1 - np.eye(250 if method == "C" else 40))  # so that no figure includes imports or compilation
    print("| Run | Seed | View | Points | Method | Trustworthiness | Rank correlation | Seconds | Drift |")
    print("|---|--:|---|--:|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for seed in options.seeds:
            for run in RUNS:
                for view, series in load_views(options.designs or Path(scratch), *run, seed).items():
                    for method in options.methods:
                        cells = [", ".join(run[:2]), seed, view, len(series[-1]), method, *measure(method, series)]
                        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
