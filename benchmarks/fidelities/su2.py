"""The SU2 drag example with and without its coarse mesh: CPU seconds so far, and the best drag by then.

python -m benchmarks.fidelities.su2 with|without SEED BUDGET
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from optserver import Optimizer, Problem
from optserver_examples import __file__ as examples

FOLDER = Path(examples).parent / "two_point"


def solve(item: dict) -> tuple[dict, float]:
    """The outputs, and the CPU seconds that they took."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "params.json").write_text(json.dumps(item))
        before = os.times()
        subprocess.run([sys.executable, FOLDER / "drag.py"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        after = os.times()
        seconds = after.children_user + after.children_system - before.children_user - before.children_system
        return json.loads(Path(folder, "results.json").read_text()), seconds


def main(has_coarse: bool, seed: int, budget: int) -> None:
    problem = Problem.load(FOLDER / "drag.toml")
    fine = problem.fidelities[-1].values
    optimizer = Optimizer(problem if has_coarse else problem.replace(fidelities=()), seed=seed, budget=budget, batch=2)
    total = 0.0
    while items := optimizer.ask():
        for item in items:
            outputs, seconds = solve(fine | item)
            optimizer.tell(item, outputs)
            total += seconds
            best = [result.outputs["drag"] for result in optimizer.front()]
            found = {name: outputs.get(name) for name in ("drag", "lift", "error")}
            print(json.dumps({"seconds": round(total, 2), "best": min(best, default=None)} | item | found), flush=True)


if __name__ == "__main__":
    main(sys.argv[1] == "with", int(sys.argv[2]), int(sys.argv[3]))
