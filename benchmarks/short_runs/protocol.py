"""One run, and the score of a set of runs."""

import time
from statistics import geometric_mean

import moocore
import numpy as np

from benchmarks.short_runs.case import BUDGET, Case
from benchmarks.short_runs.optimizers import OPTIMIZERS


def run(kind: str, case: Case, batch: int, seed: int) -> dict:
    """The quality after each round, the optimizer's CPU seconds and the number of failures.

    Quality is the best feasible value, or minus the hypervolume.
    With noise it is the true value of the design that the optimizer itself names as its best.
    """
    optimizer, rng = OPTIMIZERS[kind](case, batch, seed), np.random.default_rng(seed)
    feasible, curve, seconds, failed, count = [], [], 0.0, 0, 0
    while count < BUDGET:
        start = time.process_time()
        asked = optimizer.ask(batch)[: BUDGET - count]
        assert asked, "no design was proposed"
        seconds, count = seconds + time.process_time() - start, count + len(asked)
        for key, design in asked:
            outputs = case.solve(design)
            outputs = outputs and {name: float(value) for name, value in outputs.items()}
            failed += outputs is None
            if outputs and all(outputs[name] <= most for name, most in case.constraints.items()):
                feasible.append([outputs[name] for name in case.objectives])
            if case.noise:
                outputs[case.objectives[0]] += case.noise * rng.standard_normal()
            optimizer.tell(key, outputs)
        if case.noise:
            quality = case.solve(optimizer.best())[case.objectives[0]]
        elif case.reference:
            quality = -moocore.hypervolume(feasible, ref=case.reference) if feasible else 0.0
        else:
            quality = min(feasible, default=[np.inf])[0]
        curve += [float(f"{quality:.9g}")] * (count // batch - len(curve))
    return {"curve": curve, "cpu_seconds": round(seconds, 2), "failed": failed}


def speed_up(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Their rounds over ours, on median curves, to the qualities that they have after 24, 32, ... 64 evaluations.

    It is a geometric mean. A quality that we never reach counts as twice the budget.
    With noise a curve may rise again, so its running best is used.
    """
    ours, theirs = np.minimum.accumulate(ours), np.minimum.accumulate(theirs)
    marks = sorted({evaluations * len(theirs) // BUDGET - 1 for evaluations in range(24, BUDGET + 1, 8)})
    return geometric_mean(_rounds_to(theirs, quality) / _rounds_to(ours, quality) for quality in theirs[marks])


def _rounds_to(curve: np.ndarray, quality: float) -> int:
    return int(np.argmax(curve <= quality)) + 1 if curve[-1] <= quality else 2 * len(curve)
