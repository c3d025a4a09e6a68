"""Records real histories, to be replayed: `python -m benchmarks.pruning.record SOLVER ALGORITHM SEED`.

SU2 must be on the PATH for `cruise` and `climb`, and scikit-learn installed for `digits` and `boosting`.
"""

import json
import sys
import warnings
from pathlib import Path

from benchmarks.pruning.solvers import FAILURES, SOLVERS
from optserver import Optimizer, Problem

RECORDINGS = Path(__file__).with_name("histories")
BUDGET, BATCH = 60, 4


def record(name: str, algorithm: str, seed: int) -> None:
    """Designs that fail are left out, since no pruner is judged by them."""
    definition, solve = SOLVERS[name]
    settings = {"algorithm": algorithm, "budget": BUDGET, "batch": BATCH, "seed": seed, "noisy": False}
    optimizer, histories = Optimizer(Problem.from_dict(definition), **settings), []
    while designs := optimizer.ask():
        for design in designs:
            try:
                columns = solve(design)
            except FAILURES as error:
                optimizer.tell(design, {"error": str(error)})
                continue
            optimizer.tell(design, {key: values[-1] for key, values in columns.items()})
            histories.append({key: [float(f"{value:.5g}") for value in values] for key, values in columns.items()})
    recording = json.dumps({"problem": definition, "histories": histories}, separators=(",", ":"))
    (RECORDINGS / f"{name}-{algorithm}-{seed}.json").write_text(recording + "\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    record(sys.argv[1], sys.argv[2], int(sys.argv[3]))
