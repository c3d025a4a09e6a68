"""What measurements say of a model's parameters: the interval of each, and those that they cannot tell apart.

This is linearized least squares at the best design, as docs/fitting.md describes. Steps are in the unit cube.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.linalg import eigh, null_space
from scipy.optimize import lsq_linear
from scipy.sparse.csgraph import connected_components
from scipy.special import stdtrit

from optserver.core import blas
from optserver.core.arrays import Bools, Floats, Ints
from optserver.core.curves import Curve
from optserver.core.history import History
from optserver.core.noise import Assessment
from optserver.core.objectives import Objective
from optserver.core.prediction.parts import is_kept_by_construction
from optserver.core.problem import Problem
from optserver.core.space import Space
from optserver.core.surrogate.curve_slopes import CurveSlopes, learn_slopes

CONFIDENCE = 0.95
MOST_PARAMETERS = 50
RESULTS_A_PARAMETER = 4  # that slopes are learned from; twice as many of the nearest are read to choose them
# Of each range: results that lie closer count as one, in turn until the slopes are known.
# A search ends in a heap of near copies, whose differences are mere rounding if the solver prints few digits.
GAPS = (0, 0.001, 0.01)
NUDGE = 1e-6  # of each range, for the slopes of an equality
STIFFNESS = 1e6  # of an equality, against the curves
WORST_SLOPES = 0.4  # their relative error in any direction, past which no interval is given
WIDE = 0.2  # of a variable's range: an interval that says little
INFLATED = 5  # times as wide as it would be if the other parameters were known
CORRELATED = 0.5
POOR = 2  # a curve's difference, in sigmas, that its noise does not explain

ONLY_FOR_CURVES = "Intervals need a problem whose one objective fits curves."
NO_RESULT = "There is no feasible result with its curves yet."
TOO_FEW = "Too few results lie near the best to give intervals. A longer run adds them."
AT_BOUND = "{} lies at a bound, and the intervals of the others take that value for known. Widen its range."
NOT_SETTLED = "The misfit can still fall, so there are no intervals. Run on, unless a constraint holds the design back."


@dataclass(frozen=True)
class CurveMisfit:
    curve: str
    points: int
    sigma: float | None
    difference: float
    """The root mean square of the curve minus its target."""


@dataclass(frozen=True)
class FittedParameter:
    value: float
    """In the best design."""
    low: float
    high: float
    """The 95% interval, cut off at the variable's bounds."""
    std: float
    remark: str = ""


@dataclass(frozen=True)
class Fit:
    curves: list[CurveMisfit] = field(default_factory=list)
    parameters: dict[str, FittedParameter] = field(default_factory=dict)
    """Empty if the results cannot tell, and then `remarks` says why."""
    inseparable: list[list[str]] = field(default_factory=list)
    """Groups of parameters in which a change of one is made up for by the others."""
    correlations: list[list[float]] = field(default_factory=list)
    """In the order of `parameters`."""
    remarks: list[str] = field(default_factory=list)
    """What a reader must know, in whole sentences."""


def is_fit(problem: Problem) -> bool:
    return len(problem.objectives) == 1 and bool(problem.fitted_curves)


def is_shown(problem: Problem) -> bool:
    """Whether pages and summaries give the fit. A lone `curve` is mostly a wish, as in inverse design, and no data."""
    return is_fit(problem) and bool(problem.objectives[0].curves)


def assess_fit(space: Space, objective: Objective, points: Floats, read: Callable[[Ints], Mapping[int, Floats]]) -> Fit:
    """`points` are results, the best first. `read` gives the gate's residuals for those of some rows that have them."""
    for gap in GAPS:
        axes, rows = _find_neighbours(space, points, gap)
        if (found := _assess_neighbours(space, objective, axes, points, read(rows))).remarks != [TOO_FEW]:
            break
    return found


def _assess_neighbours(
    space: Space, objective: Objective, axes: Ints, points: Floats, residuals: Mapping[int, Floats]
) -> Fit:
    if 0 not in residuals:
        return Fit(remarks=[NO_RESULT])
    curves = _measure_curves(objective, residuals[0])
    remarks = [
        f"{each.curve} is {each.difference / each.sigma:.2g} sigmas from its target: "
        "the model does not match it, or its sigma is too small."
        for each in curves
        if each.sigma and each.difference > POOR * each.sigma
    ]
    if not 0 < len(axes) <= MOST_PARAMETERS:
        return Fit(curves, remarks=[f"Intervals are given for 1 to {MOST_PARAMETERS} numeric variables."])
    if len(residuals[0]) <= len(axes):
        return Fit(curves, remarks=["Intervals need more measured points than parameters."])
    points, scaled = points[[*residuals]], _divide_by_noise(curves, np.array([*residuals.values()]), len(axes))
    found = _try_intervals(space, axes, points, scaled)
    if found.remarks == [TOO_FEW]:
        found = _hold_at_bounds(space, axes, points, scaled)
    return replace(found, curves=curves, remarks=found.remarks + remarks * bool(found.parameters))


def assess_history(history: History, assessment: Assessment) -> Fit:
    """The same, for results that are at hand."""
    front, is_refuted = assessment.front, assessment.outliers & assessment.is_erratic
    if not is_fit(history.problem) or not len(front):
        return Fit(remarks=[NO_RESULT if is_fit(history.problem) else ONLY_FOR_CURVES])
    known, usable = history.residuals[0], np.flatnonzero(history.ok & ~is_refuted)
    rows = np.r_[front[0], usable[usable != front[0]]]

    def read(places: Ints) -> dict[int, Floats]:
        return {place: known[rows[place]] for place in places.tolist() if rows[place] in known}

    return assess_fit(history.space, history.problem.objectives[0], history.points[rows], read)


def _find_neighbours(space: Space, points: Floats, gap: float) -> tuple[Ints, Ints]:
    """The axes that are parameters, and the rows nearest to the first that share its choices and active variables."""
    unit, inactive = space.to_unit(points), space.find_inactive(points)[:, space.free]
    axes = np.flatnonzero(~space.is_choice & ~inactive[0])
    alike = np.flatnonzero(((unit == unit[0]) | ~space.is_choice).all(axis=1) & (inactive == inactive[0]).all(axis=1))
    if gap:
        alike = alike[np.sort(np.unique(np.round((unit[alike] - unit[0]) / gap), axis=0, return_index=True)[1])]
    count = 2 * RESULTS_A_PARAMETER * (len(axes) + 1) if len(axes) <= MOST_PARAMETERS else 1
    return axes, alike[_rank_by_distance(unit[alike]).argsort()[:count]]


def _rank_by_distance(vectors: Floats) -> Ints:
    return ((vectors - vectors[0]) ** 2).sum(axis=1).argsort(kind="stable").argsort()


def _measure_curves(objective: Objective, residual: Floats) -> list[CurveMisfit]:
    sizes = [len(fitted.target.y) for fitted in objective.fitted_curves if isinstance(fitted.target, Curve)]
    parts = zip(objective.fitted_curves, np.split(residual, np.cumsum(sizes)[:-1]), strict=True)
    return [CurveMisfit(f.curve, len(r), f.sigma, float(np.sqrt(np.mean(r**2))) * (f.sigma or 1)) for f, r in parts]


def _divide_by_noise(curves: list[CurveMisfit], residuals: Floats, parameters: int) -> Floats:
    """The noise is what the best result leaves over, but no less than the sigmas if each curve has one."""
    variance = residuals[0] @ residuals[0] / (residuals.shape[1] - parameters)
    least = 1.0 if all(curve.sigma for curve in curves) else 1e-24 * np.median(residuals**2)
    return residuals / (np.sqrt(max(variance, least)) or 1.0)


def _hold_at_bounds(space: Space, axes: Ints, points: Floats, residuals: Floats) -> Fit:
    """A search that presses against a bound learns no slope across it. The other parameters still have intervals."""
    held = [axis for axis in axes if points[0, space.free[axis]] in space.variables[axis].bounds]
    alike = (points == points[0])[:, space.free[held]].all(axis=1)
    if not 0 < len(held) < len(axes):
        return Fit(remarks=[TOO_FEW])
    found = _try_intervals(space, np.setdiff1d(axes, held), points[alike], residuals[alike])
    remarks = [AT_BOUND.format(space.variables[axis].name) for axis in held]
    return replace(found, remarks=remarks * bool(found.parameters) + found.remarks)


def _try_intervals(space: Space, axes: Ints, points: Floats, residuals: Floats) -> Fit:
    if len(points) >= 2 * len(axes) + 2:
        # A model fails on results that are too alike, or too far apart.
        with blas.one_thread(), np.errstate(all="ignore"), suppress(np.linalg.LinAlgError, ValueError):
            return _find_intervals(space, axes, points[0], space.to_unit(points)[:, axes], residuals)
    return Fit(remarks=[TOO_FEW])


def _find_intervals(space: Space, axes: Ints, point: Floats, unit: Floats, residuals: Floats) -> Fit:
    count, centre = len(axes), unit[0]
    nearness = _rank_by_distance(unit) + _rank_by_distance(residuals)
    rows = nearness.argsort(kind="stable")[: RESULTS_A_PARAMETER * (count + 1)]
    slopes, along = learn_slopes(unit[rows], residuals[rows]), _project_on_equalities(space, axes, point)
    slopes, slope_error = _drop_flat_directions(
        slopes._replace(jacobian=slopes.jacobian @ along, errors=along @ slopes.errors @ along)
    )
    if not slope_error <= WORST_SLOPES or not np.ptp(unit[rows], axis=0).all():
        return Fit(remarks=[TOO_FEW])
    information = _measure_information(slopes)
    covariance, step = along @ np.linalg.inv(information) @ along, _step_to_least(slopes, centre, along)
    stds = np.sqrt(covariance.diagonal())
    reach = stdtrit(residuals.shape[1] - count, (1 + CONFIDENCE) / 2) * stds
    if (np.abs(step) > reach).any() or step @ information @ step > 4 * count:
        return Fit(remarks=[NOT_SETTLED])

    correlations = covariance / np.outer(stds, stds)
    names = [space.variables[axis].name for axis in axes]
    groups = _group_inseparable(correlations, stds * np.sqrt(information.diagonal()) > INFLATED, 2 * reach > WIDE)
    inseparable = [[names[k] for k in group] for group in groups]
    ends = np.array([centre + step - reach, centre + step + reach])
    for group in groups:  # a valley that crosses a whole range may bend anywhere
        if ((ends[0, group] <= 0) & (ends[1, group] >= 1)).any():
            ends[:, group] = [[0], [1]]
    parameters = {
        name: _describe_parameter(space, point, axes[k], ends[:, k], stds[k], any(k in group for group in groups))
        for k, name in enumerate(names)
    }
    remarks = [
        f"The data cannot tell {_join(group)} apart. Fix one, or measure something else." for group in inseparable
    ]
    if slope_error > WORST_SLOPES / 4:
        remarks.append(f"Few results lie near the best, so the intervals' widths may be {slope_error:.0%} off.")
    return Fit([], parameters, inseparable, correlations.tolist(), remarks)


def _project_on_equalities(space: Space, axes: Ints, point: Floats) -> Floats:
    """(d, d): takes from a step what would break an equality on variables, such as that shares sum to 1."""
    names = [c.name for c in space.problem.constraints if is_kept_by_construction(space.problem, c)]
    if not names:
        return np.eye(len(axes))
    unit = np.tile(space.to_unit(point[None]), (len(axes) + 1, 1))
    steps = np.where(unit[0, axes] < 0.5, NUDGE, -NUDGE)
    unit[1:, axes] += np.diag(steps)
    values = np.hstack(space.known.compute(names, space.to_relaxed_points(unit)))
    normals = (values[1:] - values[0]).T / steps
    basis = null_space(np.nan_to_num(normals / np.linalg.norm(normals, axis=1, keepdims=True)), rcond=1e-4)
    return np.asarray(basis @ basis.T)


def _measure_information(slopes: CurveSlopes) -> Floats:
    """(d, d). The identity says that a parameter lies within about its range, which counts where data say nothing."""
    return slopes.jacobian.T @ slopes.jacobian + np.eye(len(slopes.errors))


def _drop_flat_directions(slopes: CurveSlopes) -> tuple[CurveSlopes, float]:
    """Gives the slopes, and their worst relative error.

    A slope that may be mere error, and is too small for a useful interval either way, is taken to be none.
    """
    information = _measure_information(slopes)
    squares, directions = eigh(slopes.errors, information)  # each direction is one standard deviation long
    errors = np.sqrt(np.abs(squares))
    is_flat = (errors > WORST_SLOPES / 2) & (4 * np.linalg.norm(directions, axis=0) / (1 + errors) > WIDE)
    flat = directions[:, is_flat]
    jacobian = slopes.jacobian - slopes.jacobian @ flat @ flat.T @ information
    return slopes._replace(jacobian=jacobian), float(errors[~is_flat].max(initial=0))


def _step_to_least(slopes: CurveSlopes, centre: Floats, along: Floats) -> Floats:
    """(d,): Gauss-Newton's step, within the cube and `along` the equalities."""
    across = STIFFNESS * (1 + np.linalg.norm(slopes.jacobian)) * (np.eye(len(centre)) - along)
    matrix, wanted = np.vstack([slopes.jacobian, along + across]), np.r_[-slopes.residual, 0 * centre]
    return np.asarray(lsq_linear(matrix, wanted, bounds=(-centre, 1 - centre), method="bvls").x)


def _group_inseparable(correlations: Floats, is_inflated: Bools, is_wide: Bools) -> list[Ints]:
    """A parameter counts if its interval is wide only because of the others, and so do those that it moves with."""
    links = (np.abs(correlations) > CORRELATED) & is_inflated & (is_inflated & is_wide)[:, None]
    count, labels = connected_components(links, directed=False)
    return [group for label in range(count) if len(group := np.flatnonzero(labels == label)) > 1]


def _describe_parameter(
    space: Space, point: Floats, axis: int, ends: Floats, std: float, is_inseparable: bool
) -> FittedParameter:
    variable, value = space.variables[axis], float(point[space.free[axis]])
    unit = np.tile(space.to_unit(point[None]), (4, 1))
    unit[:, axis] = [*ends.clip(0, 1), 0, 1]
    low, high, first, last = space.to_relaxed_points(unit)[:, space.free[axis]].tolist()
    slope = value * np.log(last / first) if variable.log else last - first
    reached = [side for side, is_reached in (("lower", ends[0] <= 0), ("upper", ends[1] >= 1)) if is_reached]
    remark = ["", f"reaches its {''.join(reached)} bound", "not determined"][len(reached)]
    low, high = np.clip([low, high], *variable.bounds).tolist()
    return FittedParameter(value, low, high, float(slope * std), "inseparable" if is_inseparable else remark)


def _join(names: list[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}"
