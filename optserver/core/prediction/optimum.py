"""The best design by the models, and what each constraint costs there."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.optimize import minimize

from optserver.core.arrays import Floats, Ints
from optserver.core.errors import InputError
from optserver.core.prediction.predictor import Predictor
from optserver.core.problem import Constraint

RELAXATION = 0.01  # of a limit. A constraint is active if the design lies within as much of it
NEAR = 0.05  # of each range: how far a design may move to use a relaxed limit
STEP = 1e-5  # of a finite difference, in the cube
ITERATIONS = 40
PRECISION = 1e-6  # of the objective's spread: a smaller gain is none
MOST_PRICED = 12  # constraints
INSIDE = 1e-5  # of a constraint's spread: what a suggested design keeps in hand, against its rounding


@dataclass(frozen=True)
class ActiveConstraint:
    name: str
    value: float
    limit: float
    relaxed_limit: float
    gain: float | None
    """In the first objective, and in its unit, with the others no worse. None if the models find no answer."""


@dataclass(frozen=True)
class _Optimum:
    point: Floats
    objective: float
    """Minimized."""
    is_feasible: bool


def list_active_constraints(predictor: Predictor, point: Floats) -> list[ActiveConstraint]:
    """Those that a design reaches or breaks, each with what relaxing it by 1% would gain; the dearest first.

    The gain is the difference of two optima near the design. So it counts the next constraint that would be met.
    """
    query, space = predictor.query(point[None], with_std=False), predictor.space
    found: list[ActiveConstraint] = []
    axes = np.flatnonzero(space.levels == 0)
    present: _Optimum | None = None
    for name, constraint in predictor.constraints.items():
        value = float(predictor.select_worst(name, predictor.predict_near(name, point, query))[0, 0])
        excesses = constraint.measure_excesses(np.array(value))
        sides = [(sign, limit) for sign, limit in zip((-1, 1), constraint.limits, strict=True) if limit is not None]
        sign, limit = sides[int(excesses.argmax())]
        room = RELAXATION * (abs(limit) or predictor.measure_spread(name))
        if not excesses.max() >= -room:
            continue
        gain = None
        if predictor.problem.objectives:
            present = present or _optimize(predictor, point, axes, NEAR)
        if present and present.is_feasible and len(found) < MOST_PRICED:
            relaxed = _optimize(predictor, point, axes, NEAR, {name: room})
            if relaxed.is_feasible:
                gain = present.objective - relaxed.objective
                gain = (
                    gain if gain > PRECISION * predictor.measure_spread(predictor.problem.objectives[0].name) else 0.0
                )
        found.append(ActiveConstraint(name, value, limit, limit + sign * room, gain))
    return sorted(found, key=lambda active: -(active.gain or 0))


def find_best_design(predictor: Predictor, start: Floats, held: Collection[str]) -> Floats:
    """The best that the models lead to from a design, with the `held` variables and every choice as they are."""
    space = predictor.space
    if not predictor.problem.objectives:
        raise InputError("The problem has no objective.")
    is_movable = ~space.is_choice & np.array([variable.name not in held for variable in space.variables], dtype=bool)
    point = start
    # Integers and steps move as if they were real, and the real variables then make up for their rounding.
    for axes in (is_movable, is_movable & (space.levels == 0))[: 1 + bool(space.levels[is_movable].any())]:
        found = _optimize(predictor, point, np.flatnonzero(axes), 1.0, keeps_inside=True)
        moved = space.free[axes]
        point = point.copy()
        point[moved] = space.to_grid_points(space.to_unit(found.point[None]))[0, moved]
    if not found.is_feasible:
        raise InputError("The models find no feasible design from here. Let more variables move, or start elsewhere.")
    return space.canonical(point[None])[0]


def _optimize(
    predictor: Predictor,
    start: Floats,
    axes: Ints,
    radius: float,
    relaxed: Mapping[str, float] = {},
    keeps_inside: bool = False,
) -> _Optimum:
    """Minimizes the first objective's mean along some axes, by sequential quadratic programming."""
    problem, space = predictor.problem, predictor.space
    origin, centre = space.to_unit(start[None])[0], predictor.query(start[None], with_std=False)
    names = [*(objective.name for objective in problem.objectives), *predictor.constraints]
    at_start = {name: predictor.predict_near(name, start, centre)[0] for name in names}
    shifts = {name: at_start[name] - centre.ask(predictor.model(name))[0] for name in names}
    spreads = {name: predictor.measure_spread(name) for name in names}

    def place(moved: Floats) -> Floats:
        unit, points = np.tile(origin, (len(moved), 1)), np.tile(start, (len(moved), 1))
        unit[:, axes] = moved
        points[:, space.free[axes]] = space.to_relaxed_points(unit)[:, space.free[axes]]
        return space.hold_inactive(points)

    def measure_excesses(constraint: Constraint, means: Floats) -> Floats:
        excesses = constraint.measure_excesses(means).reshape(len(means), -1) - relaxed.get(constraint.name, 0)
        return excesses / spreads[constraint.name] + INSIDE * (keeps_inside and constraint.min != constraint.max)

    @lru_cache(maxsize=1)
    def differentiate(*moved: float) -> tuple[Floats, Floats]:
        """The first objective and all that must be at most 0, each in its spread, and their Jacobian."""
        steps = np.where(np.array(moved) < 0.5, STEP, -STEP)
        query = predictor.query(place(np.vstack([moved, moved + np.diag(steps)])), with_std=False)
        means = {name: query.ask(predictor.model(name))[0] + shifts[name] for name in names}
        changes = [(means[o.name] - at_start[o.name]) / spreads[o.name] for o in problem.objectives]
        excesses = [measure_excesses(constraint, means[name]) for name, constraint in predictor.constraints.items()]
        values = np.nan_to_num(np.hstack([np.hstack(changes) * problem.signs, *excesses]), nan=1e3)
        return values[0], ((values[1:] - values[0]) / steps[:, None]).T

    best = origin[axes].clip(0, 1)
    if len(axes):
        limits = {
            "type": "ineq",
            "fun": lambda x: -differentiate(*x)[0][1:],
            "jac": lambda x: -differentiate(*x)[1][1:],
        }
        best = minimize(
            lambda x: differentiate(*x)[0][0],
            best,
            jac=lambda x: differentiate(*x)[1][0].copy(),
            method="SLSQP",
            bounds=np.column_stack([best - radius, best + radius]).clip(0, 1),
            constraints=[limits] if len(names) > 1 else [],
            options={"maxiter": ITERATIONS, "ftol": 1e-7},
        ).x.clip(0, 1)
    values = differentiate(*best)[0]
    return _Optimum(place(best[None])[0], float(values[0] * spreads[names[0]]), bool((values[1:] <= 10 * INSIDE).all()))
