import itertools

import numpy as np
import pytest
from scipy.stats import qmc

from optserver import InputError, Optimizer, minimize
from optserver.core.search.engine import Search
from tests.core.small_problems import designs_of, problem_of, reals, sphere

ALLOY = {"name": "alloy", "type": "choice", "choices": ["steel", "ti", "al", "mg"]}
SHARES = [{"name": "total", "formula": "x0 + x1 + x2", "min": 1, "max": 1}]


def plan(variables, algorithm, constraints=(), **settings):
    """With no objective."""
    problem = problem_of(variables, [], constraints=constraints, run={"algorithm": algorithm})
    return designs_of(minimize(lambda design: {}, problem, **settings))


def test_a_grid_has_every_combination_of_levels_from_bound_to_bound():
    variables = [
        {"name": "x", "lower": -1, "upper": 2},
        {"name": "rate", "lower": 1e-4, "upper": 0.1, "log": True},
        {"name": "n", "type": "integer", "lower": 1, "upper": 2},
        {"name": "fixed", "lower": 5, "upper": 5},
        ALLOY,
    ]
    levels = ([-1, 0, 1, 2], [1e-4, 1e-3, 0.01, 0.1], [1, 2], [5], ALLOY["choices"])
    assert plan(variables, "grid", levels=4) == list(itertools.product(*levels))


def test_a_grid_of_shares_is_a_simplex_lattice():
    thirds = {tuple(round(3 * share) for share in design) for design in plan(reals(3), "grid", SHARES, levels=4)}
    assert thirds == {counts for counts in itertools.product(range(4), repeat=3) if sum(counts) == 3}


def test_one_variable_at_a_time_leaves_the_others_at_the_baseline():
    first, second = reals(2)
    designs = plan([first | {"baseline": 1 / 3}, second | {"baseline": 1}], "oat")
    assert designs == [(1 / 3, 1), (0, 1), (0.5, 1), (1, 1), (1 / 3, 0), (1 / 3, 0.5)]


@pytest.mark.parametrize(
    ("count", "settings", "message"),
    [(3, {"budget": 20}, "has 27 designs; raise the budget"), (60, {}, "over a trillion designs")],
)
def test_a_grid_that_does_not_fit_is_refused(count, settings, message):
    with pytest.raises(InputError, match=message):
        plan(reals(count), "grid", **settings)


def test_a_latin_hypercube_has_one_design_in_each_slice_of_each_variable():
    slices = np.floor(np.array(plan(reals(4), "lhs", budget=30, batch=4)) * 30)
    assert (np.arange(30) == np.sort(slices, axis=0).T).all()


def test_a_sobol_plan_is_far_more_even_than_chance():
    designs = np.array(plan(reals(3), "sobol", budget=64, seed=1))
    assert qmc.discrepancy(designs) < qmc.discrepancy(np.random.default_rng(1).random((64, 3))) / 5


@pytest.mark.parametrize("algorithm", ["lhs", "sobol"])
@pytest.mark.parametrize("limits", [{"min": 1, "max": 1}, {"max": 1}, {"max": 0.1}])
def test_a_drawn_plan_gives_a_whole_budget_of_allowed_designs(algorithm, limits):
    designs = plan(reals(3), algorithm, [{"name": "total", "formula": "x0 + x1 + x2"} | limits], budget=25, seed=1)
    assert len(set(designs)) == 25
    assert all(limits.get("min", 0) - 1e-8 <= sum(design) <= limits["max"] + 1e-8 for design in designs)


@pytest.mark.parametrize("algorithm", ["lhs", "sobol", "grid", "oat"])
def test_a_plan_is_the_same_with_any_batch_and_across_restarts(algorithm):
    problem = Optimizer(problem_of(reals(2)), algorithm, budget=9, seed=3).problem
    whole, search = Search(problem, problem.run), Search(problem, problem.run)
    whole.step(9)
    while len(search.step(2).rows):
        restarted = Search(problem, problem.run)
        restarted.history = search.history
        restarted.restore(search.save())
        search = restarted
    assert search.history.points.tolist() == whole.history.points.tolist()


def test_a_plan_with_an_objective_has_a_best_design_and_a_search_needs_one():
    assert minimize(sphere, problem_of(reals(1)), algorithm="grid", levels=11).front()[0].design == {"x0": 0.3}
    with pytest.raises(InputError, match="objectives: at least one is needed"):
        Optimizer(problem_of(reals(1), []))


@pytest.mark.parametrize(
    ("keys", "values"),
    [
        ({"lower": 0, "upper": 100, "step": 15}, [0, 15, 30, 45, 60, 75, 90]),
        ({"type": "integer", "lower": 1, "upper": 8, "log": True}, [1, 2, 3, 4, 5, 6, 7, 8]),
    ],
)
def test_enough_levels_take_every_step(keys, values):
    designs = Optimizer(problem_of([{"name": "x", **keys}]), "grid", levels=8).ask(9)
    assert [design["x"] for design in designs] == values
