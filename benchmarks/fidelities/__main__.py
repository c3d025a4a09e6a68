"""Runs what results.json lacks, and prints the tables of docs/benchmarks/fidelities.md.

python -m benchmarks.fidelities [--tuning] [--seeds 5] [--smt-seeds 0] [PROBLEM ...]
"""

import argparse
import json
import math
from pathlib import Path
from statistics import geometric_mean

from benchmarks.fidelities import held_out, tuning
from benchmarks.fidelities.pair import BUDGET
from benchmarks.fidelities.protocol import Trace, list_goals, measure_saving, run_auto, take_median
from benchmarks.fidelities.smt_ego import run_smt

BATCH = 4
SMT_BUDGET, SMT_MARKS = 24, (12, 16, 20, 24)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--smt-seeds", type=int, default=0, help="needs the package smt")
    parser.add_argument("--results", type=Path, default=Path(__file__).with_name("results.json"))
    options = parser.parse_args()
    stored: dict[str, Trace] = json.loads(options.results.read_text()) if options.results.exists() else {}

    def find_median(key: str, seeds: int, run):
        for seed in range(1, seeds + 1):
            if f"{key} {seed}" not in stored:
                trace = run(seed)
                steps = [step for k, step in enumerate(trace) if not k or step[1] < trace[k - 1][1]]
                stored[f"{key} {seed}"] = [(cost, float(f"{quality:.8g}")) for cost, quality in steps]
                options.results.write_text(json.dumps(stored) + "\n")
        return take_median([stored[f"{key} {seed}"] for seed in range(1, seeds + 1)])

    def measure(name: str, pair) -> dict[str, float]:
        alone = name.removesuffix("_misled")
        without = find_median(f"without {alone}", options.seeds, lambda s: run_auto(pair, False, BATCH, s, BUDGET))
        goals, budget = list_goals(without), 3 * BUDGET // 2 if pair.misleads else BUDGET
        enough = goals.min() if pair.misleads else -math.inf  # the others may have SMT's goals to reach
        ours = find_median(f"with {name}", options.seeds, lambda s: run_auto(pair, True, BATCH, s, budget, enough))
        found = {"misleading" if pair.misleads else "useful": measure_saving(ours, without, goals)}
        if options.smt_seeds and not (pair.misleads or pair.reference):
            smt = find_median(f"smt {name}", options.smt_seeds, lambda s: run_smt(pair, s, SMT_BUDGET))
            found["against SMT"] = measure_saving(ours, smt, list_goals(smt, SMT_MARKS))
        return found

    savings: dict[str, list[float]] = {}
    for make in (tuning if options.tuning else held_out).PAIRS:
        if make.__name__ in options.problems or not options.problems:
            for kind, saving in measure(make.__name__, make()).items():
                savings.setdefault(kind, []).append(saving)
                print(f"| {make.__name__} | {kind} | {saving:.2f} |", flush=True)
    for kind, found in savings.items():
        print(f"| Geometric mean | {kind} | {geometric_mean(found):.2f} |")


if __name__ == "__main__":
    main()
