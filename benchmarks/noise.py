"""How good in truth the design is that `auto` names best, with noise and with wrong results.

python -m benchmarks.noise [--seeds 20]
"""

import argparse
import time
from collections.abc import Callable

import numpy as np

from optserver import Problem, minimize

VARIABLES, BUDGET, BATCH = 5, 100, 4
OFFSET = 0.27  # of the optimum from the centre of [-1, 1], so that the bowl's values range over 8
NOISE, WRONG_SHARE = 0.1, 0.05
SAG_LIMIT, SAG_NOISE = 2.5, 0.02

Fault = Callable[[np.random.Generator, dict], float]


def _be_wrong(rng: np.random.Generator, design: dict) -> float:
    return rng.choice([-1, 1]) * rng.uniform(1, 8) * (rng.random() < WRONG_SHARE)


FAULTS: dict[str, Fault] = {
    "noise": lambda rng, design: NOISE * rng.normal(),
    "outliers": _be_wrong,
    "both": lambda rng, design: NOISE * rng.normal() + _be_wrong(rng, design),
    "rough": lambda rng, design: NOISE * np.sqrt(2) * np.sin(1e5 * sum(design.values())),  # the same each time
}


def measure(fault: Fault, seed: int) -> tuple[float, float, int, float]:
    """The true errors of the best and of the luckiest design, the repeats, and the estimate's error in stds."""
    rng = np.random.default_rng([seed, 1])
    optimum = OFFSET * rng.choice([-1, 1], VARIABLES)
    variables = [{"name": f"x{k}", "lower": -1, "upper": 1} for k in range(VARIABLES)]
    problem = Problem.from_dict({"name": "bowl", "variables": variables, "objectives": [{"name": "f"}]})

    def bowl(design: dict) -> float:
        return float(((np.array(list(design.values())) - optimum) ** 2).sum())

    run = minimize(lambda d: {"f": bowl(d) + fault(rng, d)}, problem, budget=BUDGET, batch=BATCH, seed=seed)
    [best], results = run.front(), run.results()
    luckiest = min(results, key=lambda result: result.outputs["f"])
    repeats = len(results) - len({tuple(result.design.values()) for result in results})
    estimate = best.estimates.get("f")
    score = abs(estimate.mean - bowl(best.design)) / estimate.std if estimate else np.nan
    return bowl(best.design), bowl(luckiest.design), repeats, score


def measure_limit(seed: int) -> tuple[float, float]:
    """A frame's mass is exact, and its sag is noisy. Returns the best design's true sag and its mass."""
    rng = np.random.default_rng(seed)
    variables = [{"name": name, "lower": 0.5, "upper": 3} for name in "whta"]
    outputs = {"objectives": [{"name": "mass"}], "constraints": [{"name": "sag", "max": SAG_LIMIT}]}

    def sag(d: dict) -> float:
        return 6 / (d["w"] * d["h"] ** 2) + 1.5 / (d["t"] * (d["a"] + 0.5))

    def solve(d: dict) -> dict:
        return {"mass": 100 * d["w"] * d["h"] + 20 * d["t"] * d["a"], "sag": sag(d) * (1 + SAG_NOISE * rng.normal())}

    problem = Problem.from_dict({"variables": variables} | outputs)
    [best] = minimize(solve, problem, budget=60, batch=BATCH, seed=seed).front()
    return sag(best.design), best.outputs["mass"]


def report_limit(seeds: range) -> None:
    sags, masses = np.array([measure_limit(seed) for seed in seeds]).T
    print(f"The limit is broken in {(sags > SAG_LIMIT).sum()} of {len(sags)} runs,", end=" ")
    print(f"by at most {sags.max() / SAG_LIMIT - 1:.1%}. Masses:", np.sort(masses).round(1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("faults", nargs="*", default=list(FAULTS))
    parser.add_argument("--limit", action="store_true", help="measure noise in a constraint instead")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.seeds)
    if options.limit:
        report_limit(seeds)
        return
    print(
        "| Solver | Median | Worst | At most 0.005 | Luckiest, median | Repeats, median and most | Within 2 std | CPU |"
    )
    for name in options.faults:
        started = time.process_time()
        errors, lucky, repeats, scores = np.array([measure(FAULTS[name], seed) for seed in seeds]).T
        print(
            f"| {name} | {np.median(errors):.2g} | {errors.max():.2g} | {(errors <= 0.005).sum()} of {len(errors)} "
            f"| {np.median(lucky):.2g} | {np.median(repeats):g}, {repeats.max():g} "
            f"| {(scores <= 2).sum()} of {np.isfinite(scores).sum()} "
            f"| {(time.process_time() - started) / len(errors):.1f} s |",
            flush=True,
        )


if __name__ == "__main__":
    main()
