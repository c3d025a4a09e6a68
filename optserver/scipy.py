"""`auto` as a method for SciPy: `scipy.optimize.minimize(f, x0, method=method, bounds=..., options={"maxfev": 60})`."""

import inspect
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint, OptimizeResult, OptimizeWarning
from scipy.sparse import csr_array

from optserver.core.arrays import Floats
from optserver.core.errors import InputError
from optserver.core.optimizer import Optimizer, Result, solve_in_turn
from optserver.core.problem import Problem
from optserver.core.variables import Design

SPENT, NO_SUCCESS, INFEASIBLE, STOPPED = 0, 1, 2, 99  # the last is SciPy's own status for a callback's stop


def method(
    fun: Callable[..., Any],
    x0: Floats,
    args: tuple[Any, ...] = (),
    *,
    bounds: Any = None,
    constraints: Any = (),
    callback: Callable[..., Any] | None = None,
    maxfev: int | None = None,
    seed: int | None = None,
    noisy: bool | None = None,
    f_target: float | None = None,
    catol: float = 1e-6,
    disp: bool = False,
    **unused: Any,
) -> OptimizeResult:
    """Calls `fun` at most `maxfev` times, first at `x0`. `catol` is the tolerance of a nonlinear equality."""
    if names := [name for name, value in unused.items() if value is not None]:
        warnings.warn(f"optserver's method does not use {', '.join(names)}", OptimizeWarning, stacklevel=3)
    solver = _Solver(fun, args, *_read_bounds(bounds, x0), _list_constraints(constraints))
    settings = {"budget": maxfev, "seed": seed, "noisy": noisy, "stop_at_value": f_target}
    run: dict[str, Any] = {key: value for key, value in settings.items() if value is not None}
    optimizer = Optimizer(solver.describe_problem(catol), batch=1, **run)
    is_stopped = False
    for _ in solve_in_turn(optimizer, solver.solve, progress=bool(disp)):
        if callback and (is_stopped := _call_back(callback, optimizer)):
            break
    return _summarize(optimizer, solver.start, is_stopped)


class _Solver:
    """The user's functions of an array, as one function of a design."""

    def __init__(
        self,
        fun: Callable[..., Any],
        args: tuple[Any, ...],
        lower: Floats,
        upper: Floats,
        start: Floats,
        constraints: list[Any],
    ) -> None:
        self._fun, self._args, self._lower, self._upper, self.start = fun, args, lower, upper, start
        self._linear = [constraint for constraint in constraints if isinstance(constraint, LinearConstraint)]
        self._nonlinear = [constraint for constraint in constraints if isinstance(constraint, NonlinearConstraint)]
        self._counts = [len(values) for values in self._compute_constraints(start)]  # only a call shows them

    def describe_problem(self, catol: float) -> Problem:
        """Linear constraints become formulas, so that no call is spent on a design that breaks one."""
        ranges = enumerate(zip(self._lower.tolist(), self._upper.tolist(), self.start.tolist(), strict=True))
        variables = [{"name": f"x{i}", "lower": low, "upper": high, "baseline": x} for i, (low, high, x) in ranges]
        constraints = []
        for k, (constraint, count) in enumerate(zip(self._nonlinear, self._counts, strict=True)):
            for i, limits in _list_limits(constraint, count):
                tolerance = {"tolerance": catol} if limits.get("min") == limits.get("max") else {}
                constraints.append({"name": f"c{k}_{i}"} | limits | tolerance)
        for k, constraint in enumerate(self._linear):
            rows = csr_array(constraint.A).toarray().astype(float).tolist()
            for i, limits in _list_limits(constraint, len(rows)):
                tolerance = {"tolerance": catol} if limits.get("min") == limits.get("max") else {}
                terms = ", ".join(f"{factor!r}*x{j}" for j, factor in enumerate(rows[i]) if factor) or "0*x0"
                constraints.append({"name": f"linear{k}_{i}", "formula": f"sum([{terms}])"} | limits | tolerance)
        return Problem.from_dict({"variables": variables, "objectives": [{"name": "fun"}], "constraints": constraints})

    def solve(self, design: Design) -> dict[str, Any]:
        x = _to_array(design)
        outputs = {"fun": self._fun(x.copy(), *self._args)}
        found = self._compute_constraints(x)  # They may read what `fun` has left, so none is reused from the start.
        return outputs | {f"c{k}_{i}": value for k, values in enumerate(found) for i, value in enumerate(values)}

    def _compute_constraints(self, x: Floats) -> list[Floats]:
        return [np.ravel(constraint.fun(x.copy())) for constraint in self._nonlinear]


def _read_bounds(bounds: Any, x0: Floats) -> tuple[Floats, Floats, Floats]:
    """The lower and upper bounds, and the start moved inside them, as SciPy's own methods move it."""
    if bounds is None:
        raise InputError("bounds are required: give a lower and an upper one for each variable")
    pairs = np.column_stack(np.broadcast_arrays(bounds.lb, bounds.ub)) if isinstance(bounds, Bounds) else list(bounds)
    if np.shape(pairs) not in ((1, 2), (len(x0), 2)):
        raise InputError(f"bounds should be {len(x0)} pairs of a lower and an upper one, as x0 has {len(x0)} values")
    lower, upper = np.broadcast_to(np.array(pairs, dtype=float), (len(x0), 2)).T
    if len(open_ended := np.flatnonzero(~np.isfinite(lower) | ~np.isfinite(upper))):
        raise InputError(f"the bounds of x[{open_ended[0]}] must both be finite")
    return lower, upper, np.clip(np.asarray(x0, dtype=float), lower, upper)


def _list_constraints(constraints: Any) -> list[Any]:
    listed = constraints if isinstance(constraints, Sequence) else [constraints] if constraints else []
    return [item if isinstance(item, LinearConstraint | NonlinearConstraint) else _convert(item) for item in listed]


def _convert(constraint: Any) -> NonlinearConstraint:
    """From SciPy's older form, a dictionary."""
    kind = str(constraint.get("type")).lower() if isinstance(constraint, dict) and "fun" in constraint else ""
    if kind not in ("eq", "ineq"):
        raise InputError(
            "a constraint should be a LinearConstraint, a NonlinearConstraint, "
            "or a dictionary with 'fun' and a 'type' of 'eq' or 'ineq'"
        )
    args = constraint.get("args", ())
    return NonlinearConstraint(lambda x: constraint["fun"](x, *args), 0, 0 if kind == "eq" else np.inf)


def _list_limits(constraint: Any, count: int) -> Iterator[tuple[int, dict[str, Any]]]:
    """`min` and `max` of each element that has one."""
    for i, ends in enumerate(
        zip(*(np.broadcast_to(end, count) for end in (constraint.lb, constraint.ub)), strict=True)
    ):
        if limits := {key: float(end) for key, end in zip(("min", "max"), ends, strict=True) if np.isfinite(end)}:
            yield i, limits


def _call_back(callback: Callable[..., Any], optimizer: Optimizer) -> bool:
    """Gives it the best design so far, in either of SciPy's two forms. Returns whether it asked to stop."""
    try:
        for best in optimizer.front()[:1]:
            if set(inspect.signature(callback).parameters) == {"intermediate_result"}:
                callback(intermediate_result=OptimizeResult(x=_to_array(best.design), fun=best.outputs["fun"]))
            else:
                callback(_to_array(best.design))
    except StopIteration:
        return True
    return False


def _summarize(optimizer: Optimizer, start: Floats, is_stopped: bool) -> OptimizeResult:
    results = optimizer.results()
    solved = [result for result in results if not result.reason]
    found = OptimizeResult(x=start, fun=np.nan, maxcv=np.nan, nfev=len(results), nit=len(results), optimizer=optimizer)
    if not solved:
        status, message = NO_SUCCESS, f"No evaluation succeeded. The first failed with: {results[0].reason}"
    elif front := optimizer.front():
        best, status, message = front[0], SPENT, optimizer.stop_reason or f"The best of {len(results)} evaluations."
    else:
        best = min(solved, key=lambda result: _measure_violation(optimizer.problem, result))
        status, message = INFEASIBLE, "No design met the constraints; x is the one that came nearest."
    if is_stopped:
        status, message = STOPPED, "`callback` raised `StopIteration`."
    if solved:
        violation = _measure_violation(optimizer.problem, best)
        found.update(x=_to_array(best.design), fun=best.outputs["fun"], maxcv=violation)
    found.update(success=status == SPENT, status=status, message=message)
    return found


def _measure_violation(problem: Problem, result: Result) -> float:
    excesses = (c.measure_excesses(np.array(result.outputs[c.name])).max() for c in problem.constraints)
    return float(max([0.0, *excesses]))


def _to_array(design: Design) -> Floats:
    return np.array(list(design.values()), dtype=float)
