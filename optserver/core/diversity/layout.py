"""A map: the points in the plane at which the forces between designs come to rest (Drchal and Šnorek, section 3)."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from optserver.core.arrays import Floats, Ints, Matrix
from optserver.core.diversity import starts
from optserver.core.diversity.energies import Energy, energy_of
from optserver.core.diversity.matrix import checked, row_blocks
from optserver.core.diversity.minimizers import MINIMIZERS, QUASI_NEWTON_POINTS, Descent
from optserver.core.errors import InputError

MAX_EVALUATIONS = 20_000
JITTER = 1e-3  # of the radius: parts points that a given start puts on one spot, where no force would
PARTING = 0.3  # likewise after a rehearsal, in C's units, in which neighbours are about 1 apart


@dataclass(frozen=True)
class Chart:
    points: Floats
    """(n, 2), centred on the origin."""
    energy: float
    """The total over all pairs."""
    evaluations: int
    """How often the energy was computed, each time with its gradient."""


def layout(
    distances: ArrayLike,
    energy: str = "C",
    minimizer: str = "lbfgs",
    seed: int | None = 0,
    *,
    start: ArrayLike | Literal["random"] | None = None,
    steady: bool = False,
    constants: Mapping[str, float] | None = None,
    max_evaluations: int = MAX_EVALUATIONS,
    watch: Callable[[Floats, float], None] | None = None,
) -> Chart:
    """Maps the points of an (n, n) distance matrix.

    energy: "A", "B", "C" or "sammon"; `constants` changes its constants.
    minimizer: "lbfgs", "cg", "qn", "sd" or "sdf".
    start: classical scaling by default; "random" is the paper's; or (n, 2) points of any scale, such as an earlier
        map, which the result then faces.
    steady: under C, adds weak springs to the start, so that clusters drift from it rather than jump.
    watch: is given the points and their energy after each iteration.
    """
    matrix = checked(distances)
    _check_minimizer(minimizer, len(matrix), max_evaluations)
    with _thread_pools().limit(limits=1):  # the arrays that BLAS sees here are small, and its threads only spin
        forces = energy_of(energy, matrix, constants)
        if len(matrix) == 1:
            return Chart(np.zeros((1, 2)), 0.0, 0)
        settle = functools.partial(_settle, minimizer=minimizer, watch=watch)
        rng = np.random.default_rng(seed)
        first = points = _first_points(start, matrix, forces.radius, rng)
        if steady and start is not None:
            forces = replace(forces, anchors=first)
        spent = 0
        for softer in forces.rehearsals if start is None and max_evaluations >= 3 else ():
            rough = settle(softer, points, max_evaluations // 3)
            points, spent = rough.points + rng.normal(scale=PARTING, size=points.shape), spent + rough.evaluations
        best = settle(forces, points, max_evaluations - spent)
        spent += best.evaluations
        if start is None and energy == "B" and spent < max_evaluations:
            # B has many minima. Classical scaling finds the lower on measured data, a random start on even clusters.
            other = settle(forces, starts.random_square(len(matrix), rng), max_evaluations - spent)
            best, spent = min(best, other, key=lambda chart: chart.energy), spent + other.evaluations
        return Chart(starts.facing(best.points, first), best.energy, spent)


def _settle(
    forces: Energy, first: Floats, max_evaluations: int, minimizer: str, watch: Callable[[Floats, float], None] | None
) -> Chart:
    """Identical designs move as one where the energy would join them; their own pairs then add a constant."""
    n = len(first)
    twins = _first_twins(forces.matrix.square()) if forces.joins_twins else np.arange(n)
    leaders, spot = np.unique(twins, return_inverse=True)
    sizes = np.bincount(spot)
    constant = float((sizes * (sizes - 1)).sum() / 2 * forces.pair(0.0, 0.0, 0.0, *forces.constants)[0])

    def function(x: Floats) -> tuple[float, Floats]:
        if len(leaders) == n:
            total, gradient = forces(x.reshape(n, 2))
            return total, gradient.ravel()
        total, gradient = forces(x.reshape(-1, 2)[spot])
        return total - constant, np.array([np.bincount(spot, axis) for axis in gradient.T], dtype=float).T.ravel()

    descent = Descent(
        function,
        radius=forces.radius,
        tolerance=forces.tolerance,
        stiffness=lambda: forces.stiffness() * sizes.max(),
        max_evaluations=max_evaluations,
        watch=(lambda x, total: watch(x.reshape(-1, 2)[spot], total + constant)) if watch else None,
    )
    points = descent.run(minimizer, first[leaders].ravel()).reshape(-1, 2)[spot]
    return Chart(points, descent.lowest + constant, descent.evaluations)


def _first_twins(matrix: Matrix) -> Ints:
    """(n,): the first row that each row is identical to, which may be itself."""
    twins = np.arange(len(matrix))
    for rows in row_blocks(*matrix.shape):
        first = (matrix[rows] == 0).argmax(axis=1)
        twins[rows] = np.where((matrix[rows] == matrix[first]).all(axis=1), first, twins[rows])
    return twins


def _first_points(start: ArrayLike | None, matrix: Matrix, radius: float, rng: np.random.Generator) -> Floats:
    if start is None:
        return starts.classical(matrix, radius, rng)
    if isinstance(start, str) and start == "random":
        return starts.random_square(len(matrix), rng)
    points = np.asarray(start)
    if points.shape != (len(matrix), 2) or points.dtype.kind not in "fiu" or not np.isfinite(points).all():
        raise InputError(f'start: give "random", or two finite numbers for each of the {len(matrix)} points')
    points = points / (np.abs(points).max() or 1.0)
    return starts.rescaled(points.astype(float), radius) + rng.normal(scale=JITTER * radius, size=points.shape)


def _check_minimizer(minimizer: str, count: int, max_evaluations: int) -> None:
    if minimizer not in MINIMIZERS:
        raise InputError(f"minimizer: {minimizer!r} is not one of {', '.join(MINIMIZERS)}")
    if minimizer == "qn" and count > QUASI_NEWTON_POINTS:
        raise InputError(f"minimizer: qn takes at most {QUASI_NEWTON_POINTS:,} points, not {count:,}; use lbfgs")
    if max_evaluations < 1:
        raise InputError(f"max_evaluations: {max_evaluations} is less than 1")


@functools.cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
