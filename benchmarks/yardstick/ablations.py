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
from optserver.core.search.auto.credit import Credit, Kind
from optserver.core.surrogate.warps import warps_for


def _without(dropped: Kind):
    deal = Credit.deal
    return lambda *given: [Kind.NEAR if kind == dropped else kind for kind in deal(*given)]


# The part, what stands in for it, and the cases that it is meant for.
PARTS = {
    "turned axes": ("learning.MOST_TURNED", 0, ["ellipsoid-rotated-10", "naca4412-inverse-14"]),
    "warps": ("models.warps_for", lambda *a, **k: warps_for(*a, **k)[:1], ["rosenbrock-10", "naca4412-inverse-14"]),
    "wide steps": ("credit.Credit.deal", _without(Kind.WIDE), ["schaffers-20"]),
    "jumps": ("credit.Credit.deal", _without(Kind.JUMP), ["rastrigin-20"]),
    "the second look at noise": ("learning.NOISY", np.inf, ["zdt3-20"]),
    "descents on a front": ("pareto.DESCENTS", 0, ["zdt3-20", "sphere-rosenbrock-10", "welded-beam-4"]),
    "evolving on the networks": ("pareto.GENERATIONS", 0, ["zdt3-20", "sphere-rosenbrock-10", "wfg4-3obj-10"]),
}


@cache
def needed(name: str, part: str | None, seeds: int) -> float:
    """The median of the evaluations needed; infinite if the budget is too small."""
    goal, counts = store.best_of_all(name)[-1], []
    with patch(f"optserver.core.search.auto.{PARTS[part][0]}", PARTS[part][1]) if part else nullcontext():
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
