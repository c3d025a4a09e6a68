"""What one pair of points adds to each energy, and the sum over all pairs with its gradient.

A pair function takes the squared distance on the map, the pair's entries in the energy's two matrices, and two
constants. It returns the pair's energy and its slope ÷ l. Each is plain arithmetic without a branch, so the same
function serves NumPy on small maps and vectorizes in numba's loop on large ones. They share this file with that loop
because numba renews its cache only when the loop's own file changes.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from optserver.core.arrays import Floats, Ints, Matrix
from optserver.core.diversity.triangle import Triangle

Pair = Callable[[Any, Any, Any, Any, Any], tuple[Any, Any]]

COMPILED_FROM = 201  # below this, NumPy finishes a map before numba has been imported; a Triangle this small is whole
REACH = 40.0  # on C's map, within which remote designs repel: a few times the distance to a tenth neighbour
TINY = 1e-200  # keeps slope ÷ l finite where two points coincide; their offset, which it multiplies, is then 0


def pair_a(squared: Any, d: Any, _: Any, d0: Any, a: Any) -> tuple[Any, Any]:
    """Drchal and Šnorek, eqs. 4 and 5."""
    length = np.sqrt(squared + TINY)
    # libm's arctan does not vectorize. Three half-angle steps leave u < 0.2, where ten terms are exact to rounding.
    u = length / (a + np.sqrt(a * a + squared))
    u = u / (1 + np.sqrt(1 + u * u))
    u = u / (1 + np.sqrt(1 + u * u))
    v = u * u
    tail = 1 / 11 - v * (1 / 13 - v * (1 / 15 - v * (1 / 17 - v * (1 / 19))))
    arctan = 8 * u * (1 - v * (1 / 3 - v * (1 / 5 - v * (1 / 7 - v * (1 / 9 - v * tail)))))
    pull = 1 / (d + d0)
    return length * pull - arctan / a, (pull - 1 / (squared + a * a)) / length


def pair_b(squared: Any, d: Any, _: Any, a: Any, __: Any) -> tuple[Any, Any]:
    """Eqs. 6 and 7."""
    length = np.sqrt(squared + TINY)
    pull, push = 1 / (d + a), 1 / (length + a)
    return length * pull * pull + push - 2 * pull, (pull * pull - push * push) / length


def pair_c(squared: Any, weight: Any, remoteness: Any, core: Any, strength: Any) -> tuple[Any, Any]:
    """w·l + 1/l + strength·remoteness³·(1 - l²/REACH²)³, whose last term is 0 beyond the reach.

    l is softened by `core` so that points can pass each other.
    """
    soft = squared + core
    push = np.float32(1) / np.sqrt(soft)
    inside = np.float32(0.5) - soft * np.float32(0.5 / REACH**2)
    overlap, remote = inside + np.abs(inside), np.float32(remoteness)
    barrier = strength * remote * remote * remote * overlap * overlap
    energy = (weight * soft + np.float32(1)) * push + barrier * overlap
    return energy, (weight - push * push) * push - barrier * np.float32(6 / REACH**2)


def pair_sammon(squared: Any, d: Any, _: Any, total: Any, __: Any) -> tuple[Any, Any]:
    """Eq. 8, with `total` its denominator. A pair with d = 0 is left out, as it has no weight there."""
    length = np.sqrt(squared + TINY)
    weight = (d > 0) / ((d + TINY) * total)
    return (d - length) ** 2 * weight, 2 * (length - d) * weight / length


def sum_over_pairs(
    pair: Pair, points: Floats, matrix: Triangle, extra: Triangle, first: float, second: float
) -> tuple[float, Floats]:
    """The total of eq. 3 and its gradient, (n, 2), at (n, 2) points, in the precision of the matrix."""
    real = matrix.cells.dtype.type
    x, y = np.ascontiguousarray(points.T, dtype=real)
    if len(points) >= COMPILED_FROM:
        gradient = np.zeros((2, len(points)), dtype=real)
        total = _compiled(pair)(x, y, matrix.cells, extra.cells, matrix.starts, real(first), real(second), *gradient)
        return total, gradient.T.astype(float, order="C")
    dx, dy = x[:, None] - x, y[:, None] - y
    energy, slope = pair(dx * dx + dy * dy, matrix.square(), extra.square(), real(first), real(second))
    np.fill_diagonal(energy, 0)
    forces = np.column_stack([np.einsum("ij,ij->i", slope, dx), np.einsum("ij,ij->i", slope, dy)])
    return float(energy.sum(dtype=float)) / 2, forces.astype(float)


@functools.cache
def _compiled(pair: Pair) -> Callable[..., float]:
    import numba
    from numba.extending import register_jitable

    options: dict[str, Any] = {"fastmath": True, "error_model": "numpy"}
    register_jitable(**options)(pair)

    def loop(
        x: Matrix,
        y: Matrix,
        cells: Matrix,
        extra: Matrix,
        starts: Ints,
        first: float,
        second: float,
        gx: Matrix,
        gy: Matrix,
    ) -> float:
        total = 0.0
        for i in range(len(x)):
            xi, yi, entries, extras = x[i], y[i], cells[starts[i] :], extra[starts[i] :]
            row = fx = fy = xi - xi  # zero, in the arrays' precision
            for j in range(i):
                dx, dy = xi - x[j], yi - y[j]
                energy, slope = pair(dx * dx + dy * dy, entries[j], extras[j], first, second)
                row += energy
                fx += slope * dx
                fy += slope * dy
                gx[j] -= slope * dx
                gy[j] -= slope * dy
            gx[i] += fx
            gy[i] += fy
            total += row
        return total

    try:
        return numba.njit(cache=True, nogil=True, **options)(loop)
    except RuntimeError:  # neither the package's folder nor the user's cache folder can be written
        return numba.njit(nogil=True, **options)(loop)
