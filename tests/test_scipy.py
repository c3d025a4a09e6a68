import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint, OptimizeWarning, minimize

from optserver import InputError
from optserver.scipy import method


def bowl(x, centre=(1, 2.5)):
    return np.sum((x - centre) ** 2)


def run(fun=bowl, maxfev=16, bounds=((0, 4), (0, 4)), **keywords):
    return minimize(fun, [2, 0.5], method=method, bounds=bounds, options={"maxfev": maxfev, "seed": 1}, **keywords)


def test_it_starts_at_x0_and_keeps_to_its_budget():
    calls = []
    found = run(lambda x, centre: calls.append(x) or bowl(x, centre), args=((3, 1),), bounds=Bounds(0, 4))
    assert calls[0].tolist() == [2, 0.5]
    assert found.success and found.nfev == len(calls) == 16
    assert found.x == pytest.approx([3, 1], abs=0.05)
    assert found.fun == bowl(found.x, (3, 1))


@pytest.mark.parametrize(
    "constraints",
    [
        {"type": "ineq", "fun": lambda x, most: [most - x[1], x[0]], "args": (2,)},
        [NonlinearConstraint(lambda x: x @ x, -np.inf, 5)],
        [LinearConstraint([1, 1], 3, 3), LinearConstraint([[1, -1], [0, 1]], ub=[1, 3])],
    ],
)
def test_constrained_optima_agree_with_slsqp(constraints):
    found = run(constraints=constraints)
    expected = minimize(bowl, [2, 0.5], method="SLSQP", bounds=[(0, 4)] * 2, constraints=constraints)
    assert found.success and found.maxcv == 0
    assert found.fun == pytest.approx(expected.fun, abs=0.02)


def test_a_constraint_that_reads_what_the_solve_left_is_not_stale_at_x0():
    left = {"margin": 5.0}  # by an earlier run

    def solve(x):
        left["margin"] = x[0] - 3
        return bowl(x, (2, 0.5))

    found = run(solve, maxfev=1, constraints={"type": "ineq", "fun": lambda x: left["margin"]})
    assert (found.success, found.maxcv) == (False, 1)


def test_a_callback_sees_the_best_so_far_and_can_stop_it():
    seen = []

    def callback(intermediate_result):
        seen.append(intermediate_result.fun)
        if len(seen) == 3:
            raise StopIteration

    found = run(callback=callback)
    assert (found.status, found.nfev, found.fun) == (99, 3, min(seen))


def test_without_a_feasible_design_it_says_why():
    failed = run(lambda x: 1 / 0, maxfev=3)
    assert not failed.success and "ZeroDivisionError" in failed.message
    impossible = run(maxfev=3, constraints={"type": "ineq", "fun": lambda x: -1 - x[0]})
    assert not impossible.success and impossible.maxcv == 1 + impossible.x[0]


@pytest.mark.parametrize(
    ("bounds", "cause"), [(None, "are required"), ([(0, 1), (0, None)], r"x\[1\]"), ([(0, 1)] * 3, "2 pairs")]
)
def test_bad_bounds_are_named(bounds, cause):
    with pytest.raises(InputError, match=cause):
        run(bounds=bounds)


def test_what_is_ignored_is_named():
    with pytest.warns(OptimizeWarning, match="does not use tol"):
        run(maxfev=1, tol=1e-3)
