"""The energies of a map, their constants, and what a minimizer must know of each."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from optserver.core.arrays import Floats, Matrix
from optserver.core.diversity import kernels
from optserver.core.diversity.remoteness import QUANTILES, measure_remoteness
from optserver.core.diversity.springs import springs
from optserver.core.diversity.triangle import Triangle
from optserver.core.errors import InputError

CORE = 0.5  # C's squared softening: more settles faster, but lets close points fall on one spot
# C first settles roughly with far softer cores, in shares of the number of points. Points then slip past each other
# rather than jam, which reaches a lower energy in a third of the evaluations.
SOFTER_CORES = (1 / 20, 1 / 300)
BARRIER = 5.0  # between the remotest designs: more keeps false neighbours apart, but loosens clusters
RADIUS = 1.05  # of C's map at rest, in units of √(points ÷ cohesion)
TOLERANCE = 3e-4
PATIENT_POINTS = 2000  # past this, rehearsals end sooner in proportion: their evaluations are what a large map costs
INERTIA = 0.5  # of the weak springs' strength: more steadies a series of maps, but lets it lag behind its data


@dataclass(frozen=True)
class EnergyConstant:
    default: float
    lowest: float
    highest: float
    meaning: str


CONSTANTS: dict[str, dict[str, EnergyConstant]] = {
    "A": {
        "d0": EnergyConstant(1.1, 0.1, 10, "added to every distance: more spreads clusters"),
        "a": EnergyConstant(1.005, 0.01, 10, "softens the repulsion"),
    },
    "B": {"a": EnergyConstant(1e-6, 1e-9, 1, "softens both forces at short range")},
    "C": {
        "neighbours": EnergyConstant(10, 1, 200, "how many neighbours hold each point"),
        "cohesion": EnergyConstant(0.05, 0.001, 10, "strength of the weak springs between all points"),
    },
    "sammon": {},
}


@dataclass(frozen=True)
class Energy:
    pair: kernels.Pair
    matrix: Triangle
    constants: tuple[float, float]
    radius: float
    """About how far points settle from the centre."""
    tolerance: float
    """The relative fall in one iteration below which the map counts as settled."""
    stiffness: Callable[[], float]
    """About the largest curvature at rest, which bounds a fixed step."""
    joins_twins: bool = False
    """Whether identical designs rest on one spot, where the energy has no gradient."""
    rehearsals: tuple["Energy", ...] = ()
    """Smoother energies to settle under first, when there is no earlier map to start from."""
    inertia: float = 0.0
    """The strength of the springs that tie points to their `anchors`, if they have any."""
    anchors: Floats | None = None
    remoteness: Triangle | None = None
    """C's second matrix. The other energies have none."""

    def __call__(self, points: Floats) -> tuple[float, Floats]:
        """The total and its gradient, (n, 2), at (n, 2) points."""
        total, gradient = kernels.sum_over_pairs(
            self.pair, points, self.matrix, self.remoteness or self.matrix, *self.constants
        )
        if self.anchors is None:
            return total, gradient
        moved = points - self.anchors
        return total + self.inertia / 2 * float(np.vdot(moved, moved)), gradient + self.inertia * moved


def energy_of(name: str, distances: Matrix, constants: Mapping[str, float] | None = None) -> Energy:
    """Energy `name` for a checked matrix, which is scaled to a maximum of 1 as in the paper."""
    values, n = checked_constants(name, constants or {}), len(distances)
    if name == "C":
        return _energy_c(distances, round(values["neighbours"]), values["cohesion"])
    d = np.divide(distances, distances.max() or 1.0, dtype=float, order="C")
    cells, radius = Triangle.whole(d), 0.7 * float(d.mean()) or 1.0
    if name == "A":
        return Energy(kernels.pair_a, cells, (values["d0"], values["a"]), 0.5, 1e-7, lambda: 2.0 * n)
    if name == "B":
        return Energy(kernels.pair_b, cells, (values["a"], 0), radius, 1e-7, lambda: _steepest(d, 3, values["a"]), True)
    total = float(d.sum()) / 2 or 1.0
    return Energy(kernels.pair_sammon, cells, (total, 0), radius, 1e-6, lambda: _steepest(d, 1, 0) / total, True)


def _energy_c(distances: Matrix, neighbours: int, cohesion: float) -> Energy:
    n, weights = len(distances), springs(distances, neighbours, cohesion)
    radius, strength = RADIUS * math.sqrt(n / cohesion), BARRIER / (2 * QUANTILES) ** 3
    own = Energy(
        kernels.pair_c,
        weights,
        (CORE, strength),
        radius,
        TOLERANCE,
        lambda: 2 * float(weights.row_sums().max()),
        inertia=INERTIA * cohesion / radius,
        remoteness=measure_remoteness(distances),
    )
    softer = [(n * share, strength) for share in SOFTER_CORES if n * share > CORE]
    if len(softer) > 1:  # a barrier from the start would trap small clusters inside large ones
        softer[0] = (softer[0][0], 0.0)
    roughly = TOLERANCE * max(1, n / PATIENT_POINTS)
    return replace(own, rehearsals=tuple(replace(own, constants=each, tolerance=roughly) for each in softer))


def checked_constants(name: str, given: Mapping[str, float]) -> dict[str, float]:
    if name not in CONSTANTS:
        raise InputError(f"energy: {name!r} is not one of {', '.join(CONSTANTS)}")
    known = CONSTANTS[name]
    for key, value in given.items():
        if key not in known:
            raise InputError(f"energy {name} has no constant {key!r}; it has {', '.join(known) or 'none'}")
        if not known[key].lowest <= value <= known[key].highest:
            raise InputError(f"{key}: {value} is not between {known[key].lowest:g} and {known[key].highest:g}")
    return {key: float(given.get(key, constant.default)) for key, constant in known.items()}


def _steepest(d: Floats, power: int, offset: float) -> float:
    """The largest row sum of 2 ÷ (d + offset)^power, a pair's curvature where l = d."""
    return max(float((2 / (row[row > 0] + offset) ** power).sum()) for row in d) or 1.0
