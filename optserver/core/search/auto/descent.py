"""Follows the models' gradients to the best design within a trust region, by sequential quadratic programming."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import minimize

from optserver.core.arrays import Floats, Ints
from optserver.core.search.auto.breeding import snap_candidates
from optserver.core.space import Space
from optserver.core.surrogate.model import ConstraintModel, Model

MOST_AXES = 50  # moved in one descent: the cost of a step grows with their cube
STEPS = 20
TOLERANCE = 1e-7  # in units of the change across the region
VIOLATION_PRICE = 20.0  # where no feasible design is in reach, less violation counts this much more than the goal
# Where two constraints meet at a sharp angle, a little violation buys much of the goal. A descent that ends infeasible
# goes on at this price, which would slow down all the others.
WEDGE_PRICE = 2000.0
DIFFERENCE = 1e-7  # the step of a finite difference
LONGEST = 1000  # the ratio of a region's longest axis to its shortest, at most

Goal = Callable[[Floats], tuple[float, Floats]]
"""From one design's features to a value and its gradient."""


@dataclass(frozen=True)
class Region:
    """The designs whose step s from the centre has s · metric · s ≤ radius², and lies in the cube."""

    centre: Floats
    metric: Floats
    radius: float


def compute_metric(space: Space, objectives: Sequence[Model], constraints: Sequence[ConstraintModel]) -> Floats:
    """(d, d): short in the directions in which any of the models changes fast."""
    columns = _first_columns(space)
    total = np.zeros((space.dim, space.dim))
    for metrics, share in (([m.metric for m in objectives], 1.0), ([c.process.metric for c in constraints], 0.2)):
        for metric in metrics:
            rows = metric[columns]
            total += share / len(metrics) * (np.diag(rows**2) if rows.ndim == 1 else rows @ rows.T)
    total[space.is_choice] = total[:, space.is_choice] = 0
    return total + np.eye(space.dim) * (total.trace() / LONGEST**2 or 1)


def lower_bound(model: Model, beta: float) -> Goal:
    """μ - β σ; eq. 12 of docs/auto.md."""

    def goal(point: Floats) -> tuple[float, Floats]:
        mean, by_mean, std, by_std = model.differentiate(point)
        return mean - beta * std, by_mean - beta * by_std

    return goal


def descend(
    space: Space,
    goal: Goal,
    constraints: Sequence[ConstraintModel],
    margin: float,
    region: Region,
    start: Floats,
    rng: np.random.Generator,
) -> Floats:
    """(d,), snapped. Integers move as if they were real and are then rounded; choices stay as they are."""
    axes = np.flatnonzero(~space.is_choice)
    if len(axes) > MOST_AXES:
        axes = np.sort(axes[np.argsort(rng.exponential(size=len(axes)) / region.metric[axes, axes])[:MOST_AXES]])
    move = partial(_descend, space, goal, constraints, margin, region)
    design = space.snap(move(start, axes, VIOLATION_PRICE)[None])[0]
    real = axes[space.levels[axes] == 0]
    if len(real) < len(axes):
        design = move(design, real, VIOLATION_PRICE)
    features = space.features(design[None])[0]
    # Not for the model of failures, whose margin often cannot be kept anywhere.
    if any(each.predict_excess(features)[0] > 0 for each in constraints if each.own_margin is None):
        design = move(design, real, WEDGE_PRICE)
    return snap_candidates(space, design[None])[0]


def _first_columns(space: Space) -> Ints:
    widths = np.where(space.is_choice, space.levels, 1)
    return np.cumsum(widths) - widths


def _differentiate_known(space: Space, start: Floats, axes: Ints, moved: Floats) -> tuple[Floats, Floats]:
    """The known constraints' excesses with these axes moved, and their Jacobian by finite differences."""
    unit, steps = np.tile(start, (len(axes) + 1, 1)), np.where(moved < 0.5, DIFFERENCE, -DIFFERENCE)
    unit[:, axes] = np.vstack([moved, moved + np.diag(steps)])
    excesses = np.nan_to_num(space.known_excesses(unit), posinf=0, neginf=0)
    return excesses[0], (excesses[1:] - excesses[0]).T / steps


def _descend(
    space: Space,
    goal: Goal,
    constraints: Sequence[ConstraintModel],
    margin: float,
    region: Region,
    start: Floats,
    axes: Ints,
    price: float,
) -> Floats:
    """The unknowns are a step in the unit ball, which `basis` maps onto the region, and the violation allowed."""
    if not len(axes):
        return start
    columns, features, centre = _first_columns(space)[axes], space.features(start[None])[0][0], region.centre[axes]
    root = np.linalg.cholesky(region.metric[np.ix_(axes, axes)]).T / region.radius
    basis = solve_triangular(root, np.eye(len(axes)))
    reach = np.linalg.norm(basis, axis=1)
    low, high = centre < reach, 1 - centre < reach
    walls = np.vstack([basis[low], -basis[high]]) / np.r_[reach[low], reach[high]][:, None]
    wall_gaps = np.r_[(centre / reach)[low], ((1 - centre) / reach)[high]]

    @lru_cache(maxsize=1)
    def outputs(key: bytes) -> tuple[Floats, Floats]:
        """The goal, then each excess, and their gradients by the step."""
        features[columns] = centre + basis @ np.frombuffer(key)[:-1]
        value, gradient = goal(features)
        parts = [([value], gradient[None])] + [each.differentiate_excess(features, margin) for each in constraints]
        values, slopes = np.concatenate([p[0] for p in parts]), np.concatenate([p[1] for p in parts])[:, columns]
        if space.known.constraints:
            known, by_known = _differentiate_known(space, start, axes, features[columns])
            values, slopes = np.concatenate([values, known]), np.concatenate([slopes, by_known])
        return values, slopes @ basis

    first = np.append(root @ (start[axes] - centre), 0.0)
    values, slopes = outputs(first.tobytes())
    level, units = values[0], np.linalg.norm(slopes, axis=1) + 1e-12
    first[-1] = (values / units)[1:].max(initial=0)
    count = len(values)
    jacobian = np.zeros((count + 1 + len(walls), len(first)))
    jacobian[1 : count + 1, -1] = 1
    jacobian[count + 1 :, :-1] = walls

    def cost(unknowns: Floats) -> tuple[float, Floats]:
        values, slopes = outputs(unknowns.tobytes())
        value = (values[0] - level) / units[0] + price * unknowns[-1]
        return value, np.append(slopes[0] / units[0], price)

    def margins(unknowns: Floats) -> Floats:
        step, allowed = unknowns[:-1], unknowns[-1]
        slack = allowed - (outputs(unknowns.tobytes())[0] / units)[1:] - 2 * TOLERANCE
        return np.concatenate([[1 - step @ step], slack, [allowed], wall_gaps + walls @ step])

    def margin_slopes(unknowns: Floats) -> Floats:
        jacobian[0, :-1] = -2 * unknowns[:-1]
        jacobian[1:count, :-1] = -outputs(unknowns.tobytes())[1][1:] / units[1:, None]
        return jacobian

    inequalities = {"type": "ineq", "fun": margins, "jac": margin_slopes}
    options = {"maxiter": STEPS, "ftol": TOLERANCE}
    step = minimize(cost, first, jac=True, method="SLSQP", constraints=inequalities, options=options).x[:-1]
    design = start.copy()
    if np.isfinite(step).all():
        moved = centre + basis @ step / max(np.linalg.norm(step), 1)
        design[axes] = np.where(moved < 1e-12, 0, np.where(moved > 1 - 1e-12, 1, moved))
    return design
