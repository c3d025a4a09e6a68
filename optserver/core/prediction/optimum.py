"""The best design by the models, and what each constraint costs there."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.optimize import minimize

from optserver.core.arrays import Floats, Ints
from optserver.core.errors import InputError
from optserver.core.prediction.output_models import Query
from optserver.core.prediction.predictor import Predictor

RELAXATION = 0.01  # of a limit. A constraint is active if the design lies within as much of it
RADII = (0.05, 0.25, 1.0)  # of each range: how far a design may move, in turn, until it has used a relaxed limit
STEP = 1e-5  # of a finite difference, in the cube
ITERATIONS = 40
PRECISION = 1e-6  # of the objective's spread: a smaller gain is none
MOST_PRICED = 12  # constraints
INSIDE = 1e-5  # of a constraint's spread: what a suggested design keeps in hand, against its rounding
PAST_KINK = 1e-3  # of a flag's spread: how far its limit is relaxed on the way to an optimum
ROUNDINGS = 128  # of the integers and steps, up or down at random

Rooms = Mapping[str, Floats | float]  # by a constraint's name: how far each of its limits is relaxed
NO_ROOMS: Rooms = {}


@dataclass(frozen=True)
class ActiveConstraint:
    name: str
    value: float
    limit: float
    relaxed_limit: float
    gain: float | None
    """In the first objective, and in its unit, with the others no worse. None if the models cannot tell."""


@dataclass(frozen=True)
class _Optimum:
    point: Floats
    objective: float
    """Minimized, and in its spread."""
    is_feasible: bool


class _Improvement:
    """The task of improving a design's first objective, with no other worse, where the solver is not likely to fail."""

    def __init__(self, predictor: Predictor, start: Floats, inside: float = 0.0) -> None:
        self._predictor, self._start, self._inside = predictor, start, inside
        centre = predictor.query(start[None], with_std=False)
        names = [*(objective.name for objective in predictor.problem.objectives), *predictor.constraints]
        self._at_start = {name: predictor.predict_near(name, start, centre)[0] for name in names}
        self._shifts = {name: self._at_start[name] - centre.ask(predictor.model(name))[0] for name in names}
        self._spreads = {name: predictor.measure_spread(name) for name in names}
        self._most_failing = self._measure_failing(centre).clip(0)
        self._unrelaxed: dict[float, _Optimum] = {}

    def _measure_failing(self, query: Query) -> Floats:
        """(n, 1), positive where the solver is expected to fail; (n, 0) if failures have no pattern."""
        classifier = self._predictor.classifier
        return query.points[:, :0] if classifier is None else classifier.mean(query.features)

    def measure(self, points: Floats, rooms: Rooms = NO_ROOMS) -> Floats:
        """(n, k): the first objective, and then all that must be at most 0, each in its spread."""
        predictor, problem, spreads = self._predictor, self._predictor.problem, self._spreads
        query = predictor.query(predictor.space.hold_inactive(points), with_std=False)
        means = {
            name: predictor.shift(name, query.ask(predictor.model(name))[0], shift)
            for name, shift in self._shifts.items()
        }
        changes = [(means[o.name] - self._at_start[o.name]) / spreads[o.name] for o in problem.objectives]
        columns = [np.hstack(changes) * problem.signs, self._measure_failing(query) - self._most_failing]
        for name, constraint in predictor.constraints.items():
            if name in predictor.rough_flags:
                room = np.max(rooms.get(name, 0)) / spreads[name]
                columns.append(predictor.measure_borders(name, query) - room + self._inside)
                continue
            excesses = (constraint.measure_excesses(means[name]) - rooms.get(name, 0)) / spreads[name]
            columns.append(excesses.reshape(len(points), -1) + self._inside * (constraint.min != constraint.max))
        return np.nan_to_num(np.hstack(columns), nan=1e3)

    def optimize(self, start: Floats, axes: Ints, radius: float, rooms: Rooms = NO_ROOMS) -> _Optimum:
        """Along some axes, by sequential quadratic programming.

        That stalls on the kink of such as `max(0, overlap)`, so it first goes along just beyond it.
        """
        origin = self._predictor.space.to_unit(start[None])[0, axes].clip(0, 1)
        bounds = np.column_stack([origin - radius, origin + radius]).clip(0, 1)
        if wider := {name: rooms.get(name, 0) + PAST_KINK * self._spreads[name] for name in self._predictor.flags}:
            start = self._descend(start, axes, bounds, {**rooms, **wider}).point
        return self._descend(start, axes, bounds, rooms)

    def _descend(self, start: Floats, axes: Ints, bounds: Floats, rooms: Rooms) -> _Optimum:
        space = self._predictor.space
        origin = space.to_unit(start[None])[0]

        def place(moved: Floats) -> Floats:
            unit, points = np.tile(origin, (len(moved), 1)), np.tile(start, (len(moved), 1))
            unit[:, axes] = moved
            points[:, space.free[axes]] = space.to_relaxed_points(unit)[:, space.free[axes]]
            return points

        @lru_cache(maxsize=1)
        def differentiate(*moved: float) -> tuple[Floats, Floats]:
            steps = np.where(np.array(moved) < 0.5, STEP, -STEP)
            values = self.measure(place(np.vstack([moved, moved + np.diag(steps)])), rooms)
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
                bounds=bounds,
                constraints=[limits] if len(differentiate(*best)[0]) > 1 else [],
                options={"maxiter": ITERATIONS, "ftol": 1e-7},
            ).x.clip(0, 1)
        objective, *excesses = differentiate(*best)[0].tolist()
        return _Optimum(place(best[None])[0], objective, max(excesses, default=0) <= 10 * INSIDE)

    def price(self, name: str, room: Floats, axes: Ints) -> float | None:
        """The gain from relaxing one constraint: the difference of two optima, as near to the design as will do."""
        gain, space = None, self._predictor.space
        for radius in RADII:
            if radius not in self._unrelaxed:
                self._unrelaxed[radius] = self.optimize(self._start, axes, radius)
            if not (present := self._unrelaxed[radius]).is_feasible:
                break
            if not (relaxed := self.optimize(self._start, axes, radius, {name: room})).is_feasible:
                break
            share = present.objective - relaxed.objective
            gain = share * self._spreads[self._predictor.problem.objectives[0].name] if share > PRECISION else 0.0
            tighter, looser = (self.measure(relaxed.point[None], {name: part * room}) for part in (0.99, 1))
            is_used_up = (tighter > looser.clip(0)).any()
            distance = np.ptp(space.to_unit(np.array([self._start, relaxed.point]))[:, axes], axis=0).max()
            if not gain or is_used_up or distance < 0.99 * radius:
                break
        return gain


@np.errstate(over="ignore", invalid="ignore")
def list_active_constraints(predictor: Predictor, point: Floats) -> list[ActiveConstraint]:
    """Those that a design reaches or breaks, each with what relaxing it by 1% would gain; the dearest first.

    Every design that keeps a flag lies on its limit, so a flag that is kept counts only if more room would gain.
    """
    query, axes = predictor.query(point[None], with_std=False), np.flatnonzero(predictor.space.levels == 0)
    task = _Improvement(predictor, point) if predictor.problem.objectives and len(axes) else None
    found: list[ActiveConstraint] = []
    for constraint in predictor.problem.constraints:
        name = constraint.name
        means = predictor.predict_near(name, point, query)
        value = float(predictor.select_worst(name, means)[0, 0])
        excesses = constraint.measure_excesses(means[0, 0]).max(axis=0)
        is_rough = name in predictor.rough_flags  # its border tells whether a design is held back, but not by how much
        is_kept = predictor.keeps_rough_flag(name, point) if is_rough else excesses.max() <= 0
        is_kept_flag = is_kept and predictor.is_flag(constraint)
        sides = [(sign, limit) for sign, limit in zip((-1, 1), constraint.limits, strict=True) if limit is not None]
        reached = []  # an equality reaches both of its limits, and only one of them holds the design back
        for side in np.argsort(-excesses).tolist():
            sign, limit = sides[side]
            room = RELAXATION * (abs(limit) or predictor.measure_spread(name))
            if is_rough or excesses[side] >= -room:
                rooms = (RELAXATION * predictor.measure_spread(name) if is_rough else room) * np.eye(len(sides))[side]
                gain = task.price(name, rooms, axes) if task and len(found) < MOST_PRICED else None
                if gain or not is_kept_flag:
                    reached.append(
                        ActiveConstraint(name, value, limit, limit + sign * room, None if is_rough else gain)
                    )
        found += _sort_by_gain(reached)[:1]
    return _sort_by_gain(found)


def _sort_by_gain(active: list[ActiveConstraint]) -> list[ActiveConstraint]:
    return sorted(active, key=lambda each: -(each.gain or 0))


@np.errstate(over="ignore", invalid="ignore")
def find_best_design(predictor: Predictor, start: Floats, held: Collection[str]) -> Floats:
    """The best that the models lead to from a design, with the `held` variables and every choice as they are."""
    space = predictor.space
    if not predictor.problem.objectives:
        raise InputError("The problem has no objective.")
    is_movable = ~space.is_choice & np.array([variable.name not in held for variable in space.variables], dtype=bool)
    task, moved = _Improvement(predictor, start, INSIDE), space.free[is_movable]

    def round_off(points: Floats) -> Floats:
        rounded = np.tile(start, (len(points), 1))
        rounded[:, moved] = space.to_grid_points(np.nan_to_num(space.to_unit(points)))[:, moved]
        return rounded

    optima = [task.optimize(start, np.flatnonzero(is_movable), 1.0)]
    if space.levels[is_movable].any():
        # Integers and steps have moved as if they were real. The real variables now make up for their rounding,
        # from the nearest one, from the start, and from the one that is best as it stands.
        spacings = np.array([variable.spacing for variable in predictor.problem.variables])
        shifts = spacings * np.random.default_rng(0).uniform(-0.5, 0.5, (ROUNDINGS, len(start)))
        roundings = round_off(np.vstack([optima[0].point, start, optima[0].point + shifts]))
        values = task.measure(roundings)
        best = int(np.lexsort((values[:, 0], (values[:, 1:] - 10 * INSIDE).clip(0).sum(axis=1)))[0])
        reals = np.flatnonzero(is_movable & (space.levels == 0))
        optima = [task.optimize(roundings[row], reals, 1.0) for row in sorted({0, 1, best})]
    if not (feasible := [optimum for optimum in optima if optimum.is_feasible]):
        raise InputError("The models find no feasible design from here. Let more variables move, or start elsewhere.")
    return space.canonical(round_off(min(feasible, key=lambda optimum: optimum.objective).point[None]))[0]
