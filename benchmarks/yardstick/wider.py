"""Further cases of the yardstick's families: one set that `auto` was tuned on, and two that were kept aside."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from benchmarks.yardstick.problems import CASES, Array, Case, Outcome, bbob, from_pymoo, inverse_design


@dataclass(frozen=True)
class Variant(Case):
    integers: int = 0
    """The first so many variables take whole values only."""
    noise: float = 0.0
    """The relative scatter of the objective as an optimizer sees it. Runs are scored without it."""


def with_integers(base: Case, integers: int) -> Variant:
    def evaluate(x: Array) -> Outcome:
        return base.evaluate(np.r_[np.rint(x[:integers]), x[integers:]])

    return Variant(**vars(base) | {"evaluate": evaluate}, integers=integers)


def with_noise(base: Case, noise: float) -> Variant:
    return Variant(**vars(base), noise=noise)


TUNING: dict[str, Callable[[], Case]] = {
    "ellipsoid-8": lambda: bbob([2], 8, 3),
    "rastrigin-skewed-10": lambda: bbob([3], 10, 3),
    "bent-cigar-8": lambda: bbob([12], 8, 3),
    "sharp-ridge-6": lambda: bbob([13], 6, 3),
    "different-powers-10": lambda: bbob([14], 10, 3),
    "schaffers-ill-10": lambda: bbob([18], 10, 3),
    "g7-10": lambda: from_pymoo("g7", None),
    "g9-7": lambda: from_pymoo("g9", None),
}

HELD_OUT: dict[str, Callable[[], Case]] = {
    "gallagher-2": lambda: bbob([21], 2, 7),
    "step-ellipsoid-5": lambda: bbob([7], 5, 7),
    "rosenbrock-rotated-6": lambda: bbob([9], 6, 7),
    "discus-12": lambda: bbob([11], 12, 7),
    "rastrigin-rotated-15": lambda: bbob([15], 15, 7),
    "sphere-100": lambda: bbob([1], 100, 7),
    "powers-integer-12": lambda: with_integers(bbob([14], 12, 7), 6),
    "sphere-noisy-10": lambda: with_noise(bbob([1], 10, 7), 0.2),
    "g10-8": lambda: from_pymoo("g10", None),
    "pressure-vessel-4": lambda: from_pymoo("pressure_vessel", None),
    "naca2415-inverse-10": lambda: inverse_design([("2415", 4)], 5),
    "dtlz2-3obj-12": lambda: from_pymoo("dtlz2", (1.1, 1.1, 1.1), n_var=12, n_obj=3),
    "wfg7-8": lambda: from_pymoo("wfg7", (2.2, 4.4), n_var=8, n_obj=2),
    "osy-6": lambda: from_pymoo("osy", (0.0, 80.0)),
}

# The stricter check: `auto` was tuned on other instances of several held-out functions.
UNSEEN: dict[str, Callable[[], Case]] = {
    "discus-7": lambda: bbob([11], 7, 9),
    "bueche-rastrigin-8": lambda: bbob([4], 8, 9),
    "weierstrass-5": lambda: bbob([16], 5, 9),
    "griewank-rosenbrock-12": lambda: bbob([19], 12, 9),
    "schwefel-6": lambda: bbob([20], 6, 9),
    "g16-5": lambda: from_pymoo("g16", None),
    "g19-15": lambda: from_pymoo("g19", None),
    "truss-3": lambda: from_pymoo("truss2d", (0.06, 1.1e5)),
    "car-side-3obj-7": lambda: from_pymoo("carside", (44.0, 4.1, 12.8)),
    "wfg9-3obj-8": lambda: from_pymoo("wfg9", (2.2, 4.4, 6.6), n_var=8, n_obj=3),
}

SETS = {"yardstick": CASES, "tuning": TUNING, "held-out": HELD_OUT, "unseen": UNSEEN}


@cache
def case_named(name: str) -> Case:
    return (CASES | TUNING | HELD_OUT | UNSEEN)[name]()
