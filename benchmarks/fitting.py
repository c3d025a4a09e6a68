"""The example `filter` with the real ngspice: solver calls and intervals, beside SciPy's least squares.

python -m benchmarks.fitting [seeds]
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
from scipy.optimize import least_squares

import optserver_examples
from optserver import Optimizer, Problem
from optserver.core import gate
from optserver_worker.protocols.templates import fill
from optserver_worker.reading.outputs import read_outputs

EXAMPLE = Path(optserver_examples.__file__).parent / "filter"
PROBLEM = Problem.load(EXAMPLE / "problem.toml")
NAMES = [variable.name for variable in PROBLEM.variables]
NEAR = 1.01  # of the least misfit
BUDGETS = {1: 40, 4: 60}  # by the designs in a round


def solve(design: dict) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "filter.cir").write_bytes(fill((EXAMPLE / "filter.cir").read_bytes(), design))
        subprocess.run(["ngspice", "-b", "filter.cir"], cwd=folder, capture_output=True, check=True)
        return read_outputs(PROBLEM.reading_rules, folder, folder, [])


def count_calls(misfits: list[float], least: float) -> float:
    return next((calls for calls, misfit in enumerate(misfits, 1) if misfit <= NEAR * least), np.inf)


def fit_with_scipy() -> tuple[float, np.ndarray]:
    """The least misfit, and each parameter's standard error. It works in logarithms, from the middle of the ranges."""
    misfits, bounds = [], np.log([variable.bounds for variable in PROBLEM.variables]).T

    def find_residual(logarithms: np.ndarray) -> np.ndarray:
        verdict = gate.judge(PROBLEM, solve(dict(zip(NAMES, np.exp(logarithms).tolist(), strict=True))))
        misfits.append(verdict.values[0])
        return verdict.residuals[0]

    found = least_squares(find_residual, bounds.mean(axis=0), bounds=bounds, diff_step=1e-4)
    variance = found.fun @ found.fun / (len(found.fun) - len(NAMES))
    stds = np.exp(found.x) * np.sqrt(variance * np.linalg.inv(found.jac.T @ found.jac).diagonal())
    print(f"SciPy: misfit {min(misfits):.5f}, within 1% after {count_calls(misfits, min(misfits))} calls")
    for name, value, std in zip(NAMES, np.exp(found.x), stds, strict=True):
        print(f"  {name} {value:.5g} ± {std:.3g}", flush=True)
    return min(misfits), stds


def fit_with_auto(seed: int, batch: int, least: float, stds: np.ndarray) -> float:
    """The calls until it is near, counted in whole rounds."""
    optimizer = Optimizer(PROBLEM, seed=seed, budget=BUDGETS[batch])
    while designs := optimizer.ask(batch):
        for design in designs:
            optimizer.tell(design, solve(design))
    calls = batch * np.ceil(count_calls([result.outputs["misfit"] for result in optimizer.results()], least) / batch)
    fit = optimizer.fit()
    ratios = [f"{each.std / std:.3f}" for each, std in zip(fit.parameters.values(), stds, strict=False)]
    print(f"  seed {seed}: {calls:g} calls; standard errors over SciPy's:", *ratios, *fit.remarks, flush=True)
    return calls


if __name__ == "__main__":
    reference = fit_with_scipy()
    for size in BUDGETS:
        counts = [fit_with_auto(seed, size, *reference) for seed in range(1, 1 + int((sys.argv[1:] or [5])[0]))]
        print(f"In rounds of {size}: median {median(counts):g}")
