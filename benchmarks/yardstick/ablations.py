"""What each part of `auto` is worth: evaluations to reach the best peer's final quality, with the part switched off.

python -m benchmarks.yardstick.ablations [SEEDS]
"""

import sys
from contextlib import nullcontext
from functools import cache
from unittest.mock import patch

import numpy as np

from benchmarks.yardstick import ours, store
from benchmarks.yardstick.problems import BATCH, BUDGET, case
from benchmarks.yardstick.trial import Trial
from optserver.core.search.auto.portfolio import PROPOSERS
from optserver.core.surrogate.warps import list_warps


def _without(name: str) -> tuple[str, list]:
    return "search.auto.portfolio.PROPOSERS", [kind for kind in PROPOSERS if kind.name != name]


def _no_warps(*given, **keys) -> list:
    return list_warps(*given, **keys)[:1]


# The part, what stands in for it, and the cases that it is meant for.
PARTS = {
    "rotated axes": ("surrogate.fitting.MOST_ROTATED", 0, ["ellipsoid-rotated-10"]),
    "warps": ("search.auto.models.list_warps", _no_warps, ["naca4412-inverse-14"]),
    "the evolution strategy": (*_without("evolution strategy"), ["schaffers-20"]),
    "the additive model": (*_without("additive model"), ["rastrigin-20"]),
    "the second look at noise": ("surrogate.fitting.NOISY", np.inf, ["zdt3-20"]),
    "evolving on the models": ("search.auto.tuning.GENERATIONS", 0, ["zdt3-20", "sphere-rosenbrock-10"]),
}


@cache
def needed(name: str, part: str | None, seeds: int) -> float:
    """The median of the evaluations needed; infinite if the budget is too small."""
    goal, counts = store.best_of_all(name)[-1], []
    with patch(f"optserver.core.{PARTS[part][0]}", PARTS[part][1]) if part else nullcontext():
        for seed in range(seeds):
            reached = np.array(Trial(case(name), seed, goal).measure(ours.optimize)[0]) <= goal
            counts.append(BATCH * (reached.argmax() + 1) if reached.any() else np.inf)
    return float(np.median(counts))


if __name__ == "__main__":
    seeds = int(sys.argv[1]) if sys.argv[1:] else 5
    print("| Without | Case | Evaluations | With it |\n|---|---|--:|--:|")
    for part, (_, _, names) in PARTS.items():
        for name in names:
            counts = [needed(name, which, seeds) for which in (part, None)]
            cells = [f"{count:.0f}" if count <= BUDGET else f"over {BUDGET}" for count in counts]
            print(f"| {part} | `{name}` | {' | '.join(cells)} |", flush=True)
