"""Runs optserver or a peer for 64 evaluations on each problem, and compares the stored runs."""

import argparse
import json
import warnings
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.short_runs import protocol
from benchmarks.short_runs.optimizers import OPTIMIZERS, PEERS, can_run

RESULTS = Path(__file__).parent / "results"
Runs = dict[str, list[dict]]
"""For each problem, a run for each seed from 0."""


def load(path: Path) -> Runs:
    return json.loads(path.read_text()) if path.exists() else {}


def measure(kind: str, cases: dict, batch: int, seeds: int, path: Path) -> None:
    """A peer's stored runs are kept and added to, since they are slow. Those of `auto` are replaced."""
    stored = {name: runs for name, runs in load(path).items() if kind in PEERS or name not in cases}
    path.parent.mkdir(parents=True, exist_ok=True)
    for seed in range(seeds):
        for name, case in cases.items():
            if can_run(kind, case) and len(stored.setdefault(name, [])) <= seed:
                with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
                    stored[name].append(protocol.run(kind, case, batch, seed))
                path.write_text(json.dumps(stored) + "\n")


def median(runs: list[dict], key: str) -> np.ndarray:
    return np.median([run[key] for run in runs], axis=0)


def compare(ours: Runs, peers: dict[str, Runs]) -> None:
    print("| Problem | `auto` at 32 | At 64 | Failed | CPU s |", *(f"{peer} (at 64, seeds) |" for peer in peers))
    print("|---" + "|--:" * (4 + len(peers)) + "|")
    scores: dict[str, list[float]] = {peer: [] for peer in peers}
    for name, runs in ours.items():
        curve = median(runs, "curve")
        cells = [f"`{name}`", f"{curve[len(curve) // 2 - 1]:.4g}", f"{curve[-1]:.4g}"]
        cells += [f"{median(runs, 'failed'):g}", f"{median(runs, 'cpu_seconds'):.1f}"]
        for peer, stored in peers.items():
            if stored.get(name):
                theirs = median(stored[name], "curve")
                scores[peer].append(protocol.speed_up(curve, theirs))
                cells.append(f"{scores[peer][-1]:.2f} ({theirs[-1]:.4g}, {len(stored[name])})")
            else:
                cells.append("")
        print("|", " | ".join(cells), "|")
    print("| **Geometric mean** | | | | |", *(f"**{geometric_mean(row):.2f}** |" for row in scores.values() if row))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.short_runs", description=__doc__)
    parser.add_argument("action", choices=["run", "compare"])
    parser.add_argument("optimizer", nargs="?", default="auto", choices=OPTIMIZERS)
    parser.add_argument("--set", default="tuning", choices=["tuning", "held_out"])
    parser.add_argument("--cases", help="names, with commas between them; by default the whole set")
    parser.add_argument("--seeds", type=int, default=9)
    parser.add_argument("--batch", type=int, default=4, choices=[1, 4, 16], help="evaluations in a round")
    parser.add_argument("--results", type=Path, default=RESULTS, help="the folder of stored runs")
    parser.add_argument("--file", type=Path, help="by default the optimizer's stored runs")
    args = parser.parse_args()
    makers = import_module(f"benchmarks.short_runs.{args.set}").CASES
    names = args.cases.split(",") if args.cases else list(makers)
    folder = args.results / f"{args.set}-rounds-of-{args.batch}"
    path = args.file or folder / f"{args.optimizer}.json"
    if args.action == "run":
        measure(args.optimizer, {name: makers[name]() for name in names}, args.batch, args.seeds, path)
    if args.optimizer not in PEERS:
        peers = {peer: runs for peer in PEERS if (runs := load(folder / f"{peer}.json")).keys() & set(names)}
        compare({name: runs for name, runs in load(path).items() if name in names}, peers)


if __name__ == "__main__":
    main()
