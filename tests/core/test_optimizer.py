"""What `Optimizer` and `minimize` promise with any algorithm."""

import itertools
import math

import numpy as np
import pytest

from optserver import InputError, Optimizer, minimize
from optserver.core.gate import judge
from optserver.core.search.engine import Search
from tests.core.small_problems import designs_of, problem_of, reals, sphere, two_spheres

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
VARIANTS = {
    "auto": {"algorithm": "auto"},
    "ga": {"algorithm": "ga", "population": 10},
    "ipe": {"algorithm": "ipe", "population": 10, "exact_share": 0.3},
    "sharing": {"algorithm": "ipe", "population": 9, "exact_share": 0.3, "niching": "sharing"},
    "crowding": {"algorithm": "ipe", "population": 9, "exact_share": 0.3, "niching": "crowding"},
}


@pytest.fixture(params=VARIANTS)
def settings(request):
    return VARIANTS[request.param] | {"seed": 1}


def told(problem, *outputs):
    optimizer = Optimizer(problem, "ga")
    for k, result in enumerate(outputs):
        optimizer.tell({"x0": k / 10}, result)
    return optimizer


def test_the_budget_is_spent_exactly_on_distinct_designs_within_the_bounds(settings):
    designs = designs_of(minimize(sphere, problem_of(reals(3, -1, 2)), budget=43, **settings))
    assert len(set(designs)) == len(designs) == 43
    assert np.min(designs) >= -1 and np.max(designs) <= 2


def test_a_finite_space_is_used_up_and_the_run_ends(settings):
    variables = [
        {"name": "n", "type": "integer", "lower": 1, "upper": 5, "log": True},
        {"name": "alloy", "type": "choice", "choices": ["steel", "brass", "tin"]},
        {"name": "gap", "lower": 0.1, "upper": 0.3, "step": 0.1},
        {"name": "fixed", "lower": 7, "upper": 7},
    ]
    optimizer = minimize(lambda d: {"f": d["n"] + d["gap"]} if d["n"] < 4 else None, problem_of(variables), **settings)
    everything = itertools.product(range(1, 6), ["steel", "brass", "tin"], [0.1, 0.2, 0.3], [7.0])
    assert sorted(designs_of(optimizer)) == sorted(everything)


def test_with_every_variable_fixed_the_one_design_is_solved_once(settings):
    assert designs_of(minimize(sphere, problem_of(reals(2, 3, 3)), **settings)) == [(3, 3)]


def test_designs_that_are_still_out_are_not_given_again(settings):
    optimizer, out, seen = Optimizer(problem_of(reals(2)), budget=60, **settings), [], []
    while designs := optimizer.ask(25 if not out else 1):
        out += designs
        seen += designs
        if len(seen) > 25:
            design = out.pop(len(out) // 2)
            optimizer.tell(design, sphere(design))
    assert len({tuple(design.values()) for design in seen}) == len(seen) == 60


@pytest.mark.parametrize("lag", [0, 2])
def test_a_restored_search_goes_on_with_the_same_designs(settings, lag):
    problem = problem_of(reals(3), constraints=[{"name": "g", "max": 0.8}], run=settings | {"budget": 45})

    def finish(restart):
        search = Search(problem, problem.run)
        while len(search.step(8).rows):
            if restart:
                old, search = search, Search(problem, problem.run)
                search.history = old.history
                search.restore(old.save())
            for row in np.flatnonzero(search.history.pending)[: -lag or None]:
                design = problem.design(search.history.points[row])
                outputs = sphere(design) | {"g": design["x0"]} if design["x1"] < 0.8 else None
                search.history.record(row, judge(problem, outputs))
        return search.history.points.tolist()

    assert finish(restart=True) == finish(restart=False)


def test_the_baseline_comes_first(settings):
    problem = problem_of([{"name": "x", "lower": 0, "upper": 1, "baseline": 0.12345678901234568}])
    assert Optimizer(problem, **settings).ask()[0] == {"x": 0.12345678901234568}


def test_earlier_results_outside_new_bounds_are_no_answer_and_cost_no_budget(settings):
    optimizer = Optimizer(problem_of(reals(1, 0.5, 2)), budget=20, **settings)
    for x in np.linspace(0, 1, 30):
        optimizer.tell({"x0": x}, {"f": x})
    new = []
    while designs := optimizer.ask():
        for design in designs:
            new.append(design["x0"])
            optimizer.tell(design, {"f": design["x0"]})
    assert len(new) == 20 and min(new) >= 0.5
    assert 0.5 <= optimizer.front()[0].design["x0"] < 0.52


def test_a_solver_that_always_fails_is_given_up_on_and_the_log_says_why(settings, caplog):
    optimizer = minimize(lambda design: 1 / 0, problem_of(reals(2)), budget=30, **settings)
    assert (optimizer.front(), len(optimizer.results())) == ([], 20)
    assert "ZeroDivisionError: division by zero" in caplog.text


def test_an_impossible_constraint_leaves_an_empty_front_and_draws_the_search(settings):
    problem = problem_of(reals(2), constraints=[{"name": "g", "max": -1}])
    optimizer = minimize(lambda d: {"f": -d["x0"], "g": d["x0"]}, problem, budget=50, **settings)
    assert optimizer.front() == []
    assert min(result.outputs["g"] for result in optimizer.results()) < 0.1


@pytest.mark.parametrize("values", [(0.0, 0.0), (-1.7e308, 1.7e308), (1e-320, 0.0)])
def test_flat_and_extreme_outputs_do_not_break_the_search(settings, values):
    problem = problem_of(reals(2), constraints=[{"name": "g", "max": -1e308}])
    solve = lambda d: {"f": values[d["x0"] > 0.5], "g": values[d["x1"] > 0.5]}  # noqa: E731
    assert len(minimize(solve, problem, budget=35, **settings).results()) == 35


@pytest.mark.parametrize("algorithm", ["auto", "ipe"])
def test_the_search_closes_in_on_a_border_of_failures(algorithm):
    solve = lambda design: {"f": -design["x0"]} if design["x0"] <= 0.7 else None  # noqa: E731
    optimizer = minimize(
        solve, problem_of(reals(1)), algorithm=algorithm, budget=200 if algorithm == "ipe" else 64, seed=2
    )
    failed = [bool(result.reason) for result in optimizer.results()]
    assert optimizer.front()[0].design["x0"] == pytest.approx(0.7, abs=0.005)
    assert np.mean(failed[-len(failed) // 4 :]) < np.mean(failed[: len(failed) // 4])


def test_auto_gives_as_many_designs_as_are_asked_for():
    optimizer = Optimizer(problem_of(reals(2)), "auto", seed=0, batch=3)
    assert [len(optimizer.ask(n)) for n in (None, 1, 20, 5, None)] == [3, 1, 20, 5, 3]


def test_only_finite_results_can_be_the_best():
    optimizer = told(problem_of(reals(1)), *({"f": value} for value in (1.0, math.inf, -math.inf, math.nan)))
    assert [result.outputs for result in optimizer.front()] == [{"f": 1.0}]
    assert [result.reason for result in optimizer.results()] == ["", *["f is not finite"] * 3]


def test_the_best_is_feasible():
    optimizer = told(problem_of(reals(1), constraints=[{"name": "g", "min": 0}]), {"f": 1, "g": -1}, {"f": 2, "g": 0})
    assert [result.outputs["f"] for result in optimizer.front()] == [2]


def test_a_maximized_objective_keeps_its_sign_and_other_outputs_are_kept():
    optimizer = told(problem_of(reals(1), [{"name": "f", "goal": "maximize"}]), {"f": 3, "mesh": "fine"}, {"f": 2})
    assert [result.outputs for result in optimizer.front()] == [{"f": 3, "mesh": "fine"}]


def test_a_solver_may_reuse_its_arrays():
    curve = np.ones(2)
    optimizer = told(problem_of(reals(1), [{"name": "f", "curve": "c", "target": [0, 0]}]), {"c": curve})
    curve[:] = 5
    assert optimizer.front()[0].outputs["c"].tolist() == [1, 1]


@pytest.mark.parametrize("algorithm", ["ga", "ipe"])
def test_the_front_holds_exact_results_that_nothing_dominates(algorithm):
    optimizer = minimize(two_spheres, problem_of(reals(3), "fg"), algorithm=algorithm, budget=200, seed=np.int64(0))
    everything = np.array([[*result.outputs.values()] for result in optimizer.results()])
    assert len(optimizer.front()) > 10
    for result in optimizer.front():
        assert result.outputs == two_spheres(result.design)
        assert not (everything < [*result.outputs.values()]).all(axis=1).any()


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match="did you mean 'budget'"):
        Optimizer(problem_of(reals(1)), buget=3)
    with pytest.raises(InputError, match=r"Problem\.load"):
        Optimizer("wing.toml")
    with pytest.raises(InputError, match="at least 1"):
        Optimizer(problem_of(reals(1)), "ga").ask(0)


def test_a_curve_is_kept_as_told_though_the_solver_fills_its_arrays_again():
    curve = {"x": np.arange(3.0), "y": np.zeros(3)}

    def solve(design):
        curve["y"][:] = design["a"]
        return {"f": 0, "cp": curve}

    found = minimize(solve, problem_of([{"name": "a", "lower": 0, "upper": 1}]), budget=3).results()
    assert [result.outputs["cp"]["y"][0] for result in found] == [result.design["a"] for result in found]


@pytest.mark.parametrize("choices", [[2, 4, 8], [True, False], [0.5, 1.0], ["a", "7"]])
def test_choices_from_numpy_reach_the_solver_in_their_own_type(choices):
    optimizer = Optimizer(problem_of([{"name": "c", "type": "choice", "choices": np.array(choices)}]))
    assert {repr(design["c"]) for design in optimizer.ask()} == set(map(repr, choices))
