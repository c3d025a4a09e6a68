"""CPU seconds of one proposal of `auto`, as the results and the problem grow.

python -m benchmarks.yardstick.proposal_time
"""

import time

import numpy as np

from optserver import Problem
from optserver.core.search.engine import Search
from optserver.core.settings import RunSettings

# Variables, objectives, constraints, results so far, designs asked for.
SIZES = [
    *[(14, m, 0, results, 8) for m in (1, 2) for results in (1_000, 10_000, 100_000)],
    *[(14, m, 0, 1_000, count) for m in (1, 2) for count in (1, 256)],
    (500, 1, 0, 1_000, 8),
    (500, 10, 200, 10_000, 8),
]
ROUNDS = 6


def seconds(variables: int, objectives: int, constraints: int, results: int, count: int) -> list[float]:
    """Of each of a few rounds, after random earlier results on spheres with linear constraints."""
    problem = Problem.from_dict(
        {
            "variables": [{"name": f"x{i}", "lower": 0, "upper": 1} for i in range(variables)],
            "objectives": [{"name": f"f{k}"} for k in range(objectives)],
            "constraints": [{"name": f"g{k}", "max": 0.7} for k in range(constraints)],
        }
    )
    rng = np.random.default_rng(0)
    centres = rng.random((objectives, variables))
    normals = rng.normal(size=(variables, constraints)) / np.sqrt(variables)
    search = Search(problem, RunSettings.from_dict({"seed": 0, "budget": 100_000}))
    rows, taken = search.history.add(rng.random((results, variables)), cost=0), []
    for _ in range(ROUNDS + 1):
        x = search.history.points[rows]
        distances = [((x - centre) ** 2).sum(axis=1) for centre in centres]
        search.history.succeed(rows, np.column_stack([*distances, (x - 0.5) @ normals]))
        start = time.process_time()
        step = search.step(count)
        taken.append(time.process_time() - start)
        rows = step.rows
        assert len(rows) == count and step.proposal.predicted is not None, step.proposal.notice
    return taken


if __name__ == "__main__":
    print("| Variables | Objectives | Constraints | Results | Designs | First, s | Later, s |\n|" + "--:|" * 7)
    for size in SIZES:
        first, *later = seconds(*size)
        print("|", *(f"{number:,} |" for number in size), f"{first:.2f} | {np.mean(later):.3f} |", flush=True)
