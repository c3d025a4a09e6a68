"""Parts as they would be made of a design, with each variable scattered around its value."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import ndtri

from optserver.core.arrays import Floats
from optserver.core.errors import InputError
from optserver.core.problem import Constraint, Problem
from optserver.core.schema import quote, suggestion
from optserver.core.space import Space

MOST_PARTS = 100_000
REACH = 6  # standard deviations, beyond which no part is drawn
LEAST_SHARE = 0.01  # of its value, that a part keeps of a variable which cannot be negative


def with_scatter(problem: Problem, scatter: Mapping[str, Any]) -> Problem:
    """A copy in which some variables have another scatter; 0 is none."""
    names = [variable.name for variable in problem.variables]
    if unknown := [name for name in scatter if name not in names]:
        raise InputError(
            f"there is no variable {quote(unknown[0])}; {suggestion(str(unknown[0]), names)}", ("scatter",)
        )
    if not scatter:
        return problem
    changed = [v.to_dict() | {"scatter": scatter.get(v.name, v.scatter) or None} for v in problem.variables]
    return problem.replace(variables=changed)


def measure_scatters(problem: Problem, point: Floats) -> Floats:
    """(variables,): the standard deviations. An inactive variable has none."""
    stds = np.array([v.measure_scatter(number) for v, number in zip(problem.variables, point.tolist(), strict=True)])
    stds[Space(problem).find_inactive(point[None])[0]] = 0
    if not stds.any():
        raise InputError(
            'No variable of this design has scatter. Give it as a number, or as a share such as "1%".', ("scatter",)
        )
    return stds


def is_kept_by_construction(problem: Problem, constraint: Constraint) -> bool:
    """Shares that sum to 1 do so in every part."""
    is_exact = constraint.min == constraint.max and constraint.tolerance is None
    return is_exact and problem.formulas.is_known(constraint.name)


def describe_parts(problem: Problem, point: Floats) -> Problem:
    """The problem whose designs are the parts of a design, which is its baseline.

    A part lies between steps, and beyond a bound if its design lies on it. It needs no margin.
    """
    variables, stds = [], measure_scatters(problem, point)
    is_off_steps = (stds > 0) | Space(problem).find_between_steps(point[None])[0]  # as a baseline may be
    for variable, number, std, is_off in zip(problem.variables, point.tolist(), stds, is_off_steps, strict=True):
        entry = variable.to_dict() | {"baseline": variable.value(number)}
        if variable.type != "choice":
            (lower, upper), least = variable.bounds, number - REACH * std
            least = max(least, LEAST_SHARE * number) if lower >= 0 else least
            entry |= {"lower": min(lower, least, number), "upper": max(upper, number + REACH * std)}
            entry["step"] = None if is_off else variable.step
        variables.append(entry)
    return problem.replace(variables=variables, constraints=[c.replace(margin=None) for c in problem.constraints])


def draw_parts(problem: Problem, point: Floats, count: int, seed: int = 0) -> Floats:
    """(count, variables): normal and independent, from a Sobol sequence."""
    from scipy.stats import qmc  # slow to import

    if not 1 <= count <= MOST_PARTS:
        raise InputError(f"The number of parts should be from 1 to {MOST_PARTS:,}, not {count:,}.", ("count",))
    stds, wide = measure_scatters(problem, point), describe_parts(problem, point)
    shares = qmc.Sobol(int((stds > 0).sum()), seed=seed).random_base2((count - 1).bit_length())[:count]
    parts = np.tile(point, (count, 1))
    parts[:, stds > 0] += ndtri(shares) * stds[stds > 0]
    parts = parts.clip(*np.transpose([variable.bounds for variable in wide.variables]))
    if equalities := [c for c in wide.constraints if is_kept_by_construction(wide, c)]:
        space = Space(wide.replace(constraints=equalities, run={}))
        parts = space.to_points(space.repair(space.to_unit(parts)))
    return Space(wide).canonical(parts)
