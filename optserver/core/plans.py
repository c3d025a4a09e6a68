"""Plans of experiments: designs that are laid out beforehand, and that no result changes."""

import math
import warnings
from collections.abc import Callable

import numpy as np

from optserver.core import limits
from optserver.core.arrays import Floats
from optserver.core.errors import Mistake
from optserver.core.problem import Problem
from optserver.core.schema import refusal
from optserver.core.search.sampling import latin_hypercube
from optserver.core.space import Space
from optserver.core.variables import Variable

LARGEST_GRID = 2 * limits.EVALUATIONS  # before the designs that known constraints rule out are taken away
MOST_CELLS = 10_000_000  # values of variables in all those designs
LEAST_A_VARIABLE = 10  # evaluations that an optimization after a small plan gets
MOST_DRAWN = 2**14  # of a plan's own sequence, in search of allowed designs; the rest are sampled


def list_grid(space: Space, levels: int) -> Floats:
    """(n, variables): every combination of the levels that is allowed. The last variable changes fastest."""
    _require_size(space, math.prod(_count_levels(space, levels)))
    values = _list_levels(space, levels)
    points = np.tile(space.middle, (math.prod(map(len, values)), 1))
    period = len(points)
    for column, listed in zip(space.free, values, strict=True):
        period //= len(listed)
        points[:, column] = listed[np.arange(len(points)) // period % len(listed)]
    return _keep_allowed(space, points)


def list_one_at_a_time(space: Space, levels: int) -> Floats:
    """(n, variables): the baseline or the midpoint, and then each variable in turn at its levels."""
    _require_size(space, sum(_count_levels(space, levels)))
    centre = space.midpoint()
    if space.find_between_steps(centre[None]).any():  # only the baseline itself may lie there
        centre = space.to_points(space.to_unit(centre[None]))[0]
    points = [centre[None]]
    for column, listed in zip(space.free, _list_levels(space, levels), strict=True):
        points.append(np.tile(centre, (len(listed), 1)))
        points[-1][:, column] = listed
    return _keep_allowed(space, np.vstack(points))


def draw_latin_hypercube(space: Space, count: int, rng: np.random.Generator) -> Floats:
    return _draw_allowed(space, count, lambda size: latin_hypercube(size, space.dim, rng))


def draw_sobol(space: Space, count: int, rng: np.random.Generator) -> Floats:
    """The first allowed designs of a scrambled Sobol sequence, which a larger `count` continues."""
    from scipy.stats import qmc  # slow to import

    sequence = qmc.Sobol(space.dim, seed=rng)

    def draw(size: int) -> Floats:
        with warnings.catch_warnings(action="ignore"):  # that a power of two would be better balanced
            return sequence.reset().random(size)

    return _draw_allowed(space, count, draw)


def _draw_allowed(space: Space, count: int, draw: Callable[[int], Floats]) -> Floats:
    """(at most count, variables): draws ever more, until enough of them are allowed and distinct."""
    size = count
    while len(points := _keep_allowed(space, space.to_points(draw(size)))) < count and size < MOST_DRAWN:
        size = math.ceil(size * min(1.1 * count / max(len(points), 1), 8)) + 1
    return points[:count]


def _keep_allowed(space: Space, points: Floats) -> Floats:
    """In their order, and each design once."""
    points = space.hold_inactive(points)
    points = points[space.allows(points)]
    return points[np.sort(np.unique(points, axis=0, return_index=True)[1])]


def _require_size(space: Space, size: int) -> None:
    if size > min(LARGEST_GRID, MOST_CELLS // len(space.middle)):
        shown = f"{size:,}" if size < 10**12 else "over a trillion"
        cause = f"the plan has {shown} designs, which is too many; take fewer levels, or lhs"
        raise refusal([Mistake(cause, ("run", "levels"))], {})


def _count_levels(space: Space, levels: int) -> list[int]:
    """For each axis: all values of a choice, and at most `levels` of any other."""
    counts = np.where(space.is_choice | ((space.levels > 0) & (space.levels < levels)), space.levels, levels)
    return counts.tolist()


def _list_levels(space: Space, levels: int) -> list[Floats]:
    """For each axis, its values from bound to bound."""
    values, ends = [], space.to_grid_points(np.ones((1, space.dim)))[0]
    for variable, count, column in zip(space.variables, _count_levels(space, levels), space.free, strict=True):
        wanted = _spread_values(variable, count, ends[column])
        points = np.tile(space.middle, (len(wanted), 1))
        points[:, column] = wanted
        values.append(np.unique(space.to_grid_points(space.to_unit(points))[:, column]))
    return values


def _spread_values(variable: Variable, count: int, last: float) -> Floats:
    """The `last` value of a variable with steps may fall short of its bound. Enough levels take every step."""
    (low, high), shares = variable.bounds, np.linspace(0, 1, count)
    high = last if variable.spacing else high
    takes_all = variable.spacing and count > round((high - low) / variable.spacing)
    return np.geomspace(low, high, count) if variable.log and not takes_all else low * (1 - shares) + high * shares


def fit_budget(problem: Problem) -> Problem:
    """A grid, or one variable at a time, has a size of its own. That becomes the budget, and must fit into it."""
    run = problem.run
    if run.algorithm in DRAWN_PLANS and run.budget > (most := MOST_CELLS // len(problem.variables)):
        cause = f"a plan for {len(problem.variables)} variables may have at most {most:,} designs; lower the budget"
        raise refusal([Mistake(cause, ("run", "budget"))], problem)
    if run.algorithm not in LISTED_PLANS:
        return problem
    space = Space(problem)
    points = LISTED_PLANS[run.algorithm](space, run.levels)
    if not len(points):
        raise refusal([Mistake("no design of the grid keeps the constraints on variables", ("run", "levels"))], problem)
    if (baseline := space.baseline()) is not None:
        points = _keep_allowed(space, np.vstack([baseline, points]))
    if len(points) > run.budget:
        cause = f"the plan has {len(points):,} designs; raise the budget of {run.budget:,}, or take fewer levels"
        raise refusal([Mistake(cause, ("run", "budget"))], problem)
    return problem.with_settings({"budget": len(points)})


def as_optimization(problem: Problem) -> Problem:
    """The problem that continues a plan: the default search, with as many evaluations again, or enough to gain from."""
    budget = max(problem.run.budget, LEAST_A_VARIABLE * len(problem.variables))
    return problem.with_settings({"algorithm": "auto", "budget": budget, "steady": None})


LISTED_PLANS = {"grid": list_grid, "oat": list_one_at_a_time}
DRAWN_PLANS = {"lhs": draw_latin_hypercube, "sobol": draw_sobol}
