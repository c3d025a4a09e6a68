import math

import numpy as np
import pytest

from optserver import InputError, Optimizer, Problem, minimize
from optserver.core.prediction.optimum import find_best_design
from optserver.core.prediction.slices import Slicer, Window

X, Y = ({"name": name, "lower": 1, "upper": 3} for name in "xy")


def plan(solve, budget=24, **keys):
    return minimize(solve, Problem.from_dict({"variables": [X, Y]} | keys), algorithm="lhs", budget=budget, seed=1)


def test_a_plan_without_an_objective_predicts_every_numeric_output_within_its_range():
    def solve(d):
        return {"wave": math.sin(3 * d["x"]) + d["y"] ** 2, "same": 7, "mesh": "fine"}

    result = plan(solve)
    designs = [dict(zip("xy", pair, strict=True)) for pair in np.random.default_rng(0).uniform(1, 3, (100, 2))]
    guesses, truths = [result.predict(d)["wave"] for d in designs], [solve(d)["wave"] for d in designs]
    errors = np.array([guess.mean - truth for guess, truth in zip(guesses, truths, strict=True)])
    stds = np.array([guess.std for guess in guesses])
    assert errors.std() < 0.03 * np.std(truths)
    assert (abs(errors) < 2 * stds).mean() >= 0.9
    assert np.median(stds) < 0.1 * np.std(truths)
    assert list(result.predict(designs[0])) == ["same", "wave"]
    assert result.predict(designs[0])["same"].mean == 7
    assert "mesh" not in result.predict(designs[0])
    with pytest.raises(InputError, match="did you mean 'wave'"):
        result.predict(designs[0])["wav"]
    assert len(result.results()) == 24


@pytest.mark.parametrize("levels", [2, 3])
def test_the_range_of_a_prediction_holds_between_the_levels_of_a_grid(levels):
    def solve(d):
        return {"bowl": (d["x"] - 1.7) ** 2 + (2 * d["y"] - 3.3) ** 2 + d["z"], "ridge": abs(d["x"] - 2)}

    problem = Problem.from_dict({"variables": [X, Y, {"name": "z", "lower": 0, "upper": 1}]})
    result = minimize(solve, problem, algorithm="grid", levels=levels)
    points = np.random.default_rng(0).uniform([1, 1, 0], [3, 3, 1], (100, 3))
    designs = [dict(zip("xyz", point, strict=True)) for point in points]
    for name in ["bowl", "ridge"][: levels - 1]:  # the ridge is the same in all corners
        guesses = [result.predict(d)[name] for d in designs]
        assert np.mean([abs(g.mean - solve(d)[name]) < 2 * g.std for g, d in zip(guesses, designs, strict=True)]) >= 0.9
    assert result.predict({"x": 1, "y": 3, "z": 0})["bowl"].std < 0.01


def test_formulas_over_cases_agree_with_the_predictions_that_they_use():
    result = plan(
        lambda d: {"drag": d["x"] ** 2 * d["speed"] + d["y"] / d["speed"]},
        budget=14,
        cases=[{"name": "slow", "values": {"speed": 1}}, {"name": "fast", "values": {"speed": 2}}],
        objectives=[{"name": "cost", "formula": "mean(drag) * x"}, {"name": "area", "formula": "x * y"}],
        constraints=[{"name": "drag", "max": 9}],
    )
    guess = result.predict({"x": 1.5, "y": 2})
    assert guess["slow.drag"].mean == pytest.approx(4.25, rel=0.01)
    assert guess["drag"] == guess["fast.drag"]
    assert guess["cost"].mean == pytest.approx((guess["slow.drag"].mean + guess["fast.drag"].mean) / 2 * 1.5)
    assert guess["cost"].std > 0
    assert (guess["area"].mean, guess["area"].std) == (3, 0)
    assert guess.chance_feasible > 0.99 > 0.01 > result.predict({"x": 2.8, "y": 2}).chance_feasible


def test_a_formula_of_a_long_list_is_not_computed_from_its_worst_element():
    result = plan(
        lambda d: {"stress": np.linspace(0, d["x"] + d["y"], 101)},
        budget=10,
        objectives=[{"name": "usual", "formula": "mean(stress)"}],
        constraints=[{"name": "stress", "max": 5}],
    )
    assert result.predict({"x": 2, "y": 2})["usual"].mean == pytest.approx(2, rel=0.01)


def test_every_kind_of_variable_is_predicted_and_sliced_at_values_that_it_can_take():
    variables = [
        {"name": "metal", "type": "choice", "choices": ["steel", "brass"]},
        {"name": "ribs", "type": "integer", "lower": 1, "upper": 4, "active_if": "metal == 'brass'"},
        {"name": "rate", "lower": 1e-4, "upper": 1, "log": True},
    ]
    result = plan(lambda d: {"f": math.log10(d["rate"]) + (d["metal"] == "brass") * d["ribs"]}, variables=variables)
    assert result.predict({"metal": "steel", "rate": 0.01})["f"].mean == pytest.approx(-2, abs=0.1)
    assert result.predict({"metal": "brass", "ribs": 4, "rate": 0.01})["f"].mean == pytest.approx(2, abs=0.1)
    with pytest.raises(InputError, match="rate is -1, outside its bounds"):
        result.predict({"metal": "steel", "rate": -1})
    predictor = result.explore().predictor
    space, point = predictor.space, np.array([1, 2, 0.01])
    along, section = Slicer(predictor).slice(point, ["f"], space.free, Window.around(space, point, 1))
    assert [values.tolist() for values in along[:2]] == [[0, 1], [1, 2, 3, 4]]
    assert along[2][[0, 20, -1]] == pytest.approx([1e-4, 0.01, 1])
    assert section.outputs["f"][0, :7] == pytest.approx([0, -2, 0, -1, 0, 1, 2], abs=0.1)


def test_moving_one_share_moves_the_others_so_that_they_sum_to_one():
    shares = [{"name": name, "lower": 0, "upper": 1, "scatter": 0.01} for name in "abc"]
    total = {"name": "total", "formula": "a + b + c", "min": 1, "max": 1}
    explorer = plan(lambda d: {"f": d["a"] - d["b"]}, 10, variables=shares, constraints=[total]).explore()
    moved = Slicer(explorer.predictor).complete(np.array([[0.6, 0.3, 0.3]]), [0])
    assert moved[0] == pytest.approx([0.6, 0.2, 0.2], abs=1e-6)
    parts = np.array([[*part.values()] for part in explorer.draw_parts(16, {"a": 0.2, "b": 0.3, "c": 0.5})])
    assert parts.sum(axis=1) == pytest.approx(1)
    assert parts.std(axis=0).min() > 0.004


def test_failures_and_numbers_that_stand_for_them_mark_a_region_and_spoil_no_model():
    def solve(d):
        return None if d["x"] > 2.6 else 1e10 if d["x"] > 2.3 else d["x"] + d["y"]

    result = plan(solve, 40, objectives=[{"name": "f"}])
    assert result.predict({"x": 1.5, "y": 2})["f"].mean == pytest.approx(3.5, abs=0.01)
    assert result.predict({"x": 1.3, "y": 2}).chance_of_failure < 0.1
    assert result.predict({"x": 2.55, "y": 2}).chance_of_failure > 0.8


def test_importance_is_the_share_of_variance_and_is_withheld_where_nothing_can_be_predicted():
    rng = np.random.default_rng(0)
    explorer = plan(lambda d: {"sum": 2 * d["x"] + d["y"], "dice": rng.random()}).explore()
    assert explorer.summarize("sum").importance == pytest.approx({"x": 0.8, "y": 0.2}, abs=0.05)
    assert explorer.summarize("sum").quality.r_squared > 0.999
    assert explorer.summarize("dice").importance is None


def test_a_heap_of_near_copies_does_not_flatter_the_fit():
    optimizer, rng = Optimizer(Problem.from_dict({"variables": [X, Y]}), "lhs"), np.random.default_rng(0)
    for centre in rng.uniform(1, 3, (15, 2)):
        level = rng.random()
        for x, y in centre + 1e-4 * rng.standard_normal((4, 2)):
            optimizer.tell({"x": x, "y": y}, {"f": level})
    assert optimizer.explore().summarize("f").quality.r_squared < 0.3


def test_the_gain_from_a_limit_stops_at_the_next_one():
    limits = [{"name": "product", "min": 4}, {"name": "close", "min": 3.98}, {"name": "far", "max": 9}]

    def solve(d):
        return {"product": d["x"] * d["y"], "close": d["x"] * d["y"], "far": d["x"]}

    result = plan(solve, 16, objectives=[{"name": "f", "formula": "x + y"}], constraints=limits)
    result.tell({"x": 2, "y": 2}, solve({"x": 2, "y": 2}))
    product, close = result.explore().active_constraints()
    assert (product.name, product.relaxed_limit, close.name) == ("product", 3.96, "close")
    assert product.gain == pytest.approx(4 - 2 * math.sqrt(3.98), rel=0.02)
    assert close.gain == pytest.approx(0, abs=1e-5)
    assert find_best_design(result.explore().predictor, np.array([2.5, 3]), ["x"]) == pytest.approx([2.5, 1.6], 1e-3)


@pytest.mark.parametrize("goal", ["minimize", "maximize"])
def test_a_limit_is_relaxed_on_the_side_that_gains_and_as_far_as_it_goes(goal):
    objective = {"name": "f", "formula": "x + y" if goal == "minimize" else "-x - y", "goal": goal}

    def price(offset, **limits):
        keys = {"objectives": [objective], "constraints": [{"name": "g"} | limits]}
        explorer = plan(lambda d: {"g": offset + d["x"] * d["y"]}, 12, **keys).explore()
        (active,) = explorer.active_constraints({"x": 2.0001, "y": 2})
        return active.relaxed_limit, active.gain

    assert price(0, min=4, max=4) == pytest.approx((3.96, 4 - 2 * math.sqrt(3.96)), rel=0.01)
    assert price(196, min=200) == pytest.approx((198, 4 - 2 * math.sqrt(2)), rel=0.02)


def test_the_best_design_of_integers_is_rounded_to_the_feasible_side_and_no_gain_is_claimed():
    variables = [{"name": name, "type": "integer", "lower": 1, "upper": 9} for name in "xy"]
    keys = {"objectives": [{"name": "f", "formula": "x + y"}], "constraints": [{"name": "g", "min": 18}]}
    explorer = plan(lambda d: {"g": d["x"] * d["y"]}, 12, variables=variables, **keys).explore()
    assert sorted(find_best_design(explorer.predictor, np.array([8.0, 8]), [])) == [4, 5]
    assert [active.gain for active in explorer.active_constraints({"x": 3, "y": 6})] == [None]


def test_the_best_design_keeps_out_of_the_region_where_the_solver_fails():
    result = plan(lambda d: None if d["x"] < 1.6 else d["x"] + d["y"], 30, objectives=[{"name": "f"}])
    assert find_best_design(result.explore().predictor, np.array([2.5, 2.5]), []) == pytest.approx([1.6, 1], abs=0.15)


def test_a_noisy_plan_without_an_objective_learns_from_repeats_and_does_not_take_one_result_for_the_truth():
    optimizer, rng = Optimizer(Problem.from_dict({"variables": [X, Y]}), "lhs", noisy=True), np.random.default_rng(0)
    for x, y in rng.uniform(1, 3, (30, 2)):
        optimizer.tell({"x": x, "y": y}, {"f": x + y + 0.2 * rng.standard_normal()})
    for value in (4.5, 3.5):
        optimizer.tell(design := {"x": 2, "y": 2}, {"f": value})
    assert optimizer.explore().tolerances(design, {"x": 0.1}).outputs["f"].mean == pytest.approx(4, abs=0.1)
    assert optimizer.predict(design)["f"].std < 0.15


def test_predictions_wait_for_results_and_follow_new_ones():
    optimizer = Optimizer(Problem.from_dict({"variables": [X], "objectives": [{"name": "f"}]}))
    with pytest.raises(InputError, match="at least 2 results"):
        optimizer.predict({"x": 2})
    optimizer.tell({"x": 1}, 1)
    optimizer.tell({"x": 3}, 9)
    before = optimizer.predict({"x": 2})["f"]
    for x in (1.5, 2, 2.5):
        optimizer.tell({"x": x}, x**2)
    assert optimizer.predict({"x": 2})["f"].mean == pytest.approx(4, abs=0.02)
    assert optimizer.predict({"x": 2})["f"].std < before.std / 5


def test_a_power_law_of_any_size_is_found_and_an_output_may_be_missing_from_some_results():
    def solve(d):
        return {"law": 1e150 * d["x"] / d["y"] ** 3} | ({"wave": math.sin(2 * d["x"])} if d["y"] < 2.7 else {})

    guess = plan(solve, 20).predict({"x": 2, "y": 1.5})
    assert guess["law"].mean == pytest.approx(2e150 / 1.5**3, rel=0.01)
    assert guess["wave"].mean == pytest.approx(math.sin(4), abs=0.02)


def test_many_results_are_all_learned_from_and_leave_a_true_range():
    optimizer, rng = Optimizer(Problem.from_dict({"variables": [X, Y]}), "lhs", noisy=False), np.random.default_rng(0)
    for x, y in rng.uniform(1, 3, (450, 2)):
        optimizer.tell({"x": x, "y": y}, {"f": math.sin(5 * x) * y})
    guess = optimizer.predict({"x": 2, "y": 2})["f"]
    assert abs(guess.mean - 2 * math.sin(10)) < 3 * guess.std < 0.03


@pytest.mark.parametrize(("goal", "sign"), [("minimize", 1), ("maximize", -1)])
def test_a_heap_of_results_on_a_constraint_does_not_hide_that_the_objective_gains_beyond_it(goal, sign):
    def solve(d):
        return {"f": 6 + sign * ((d["x"] - 1.6) ** 2 + 0.5 * (d["y"] - 1.8) ** 2), "g": d["x"] + d["y"]}

    aims = {"objectives": [{"name": "f", "goal": goal}], "constraints": [{"name": "g", "min": 4}]}
    optimizer, rng = Optimizer(Problem.from_dict({"variables": [X, Y]} | aims), noisy=False), np.random.default_rng(0)
    along = np.outer(rng.normal(0, 1e-3, 12), [1, -1])
    for x, y in [*np.add([1.8, 2.2], along), *rng.uniform([1.9, 2.2], 3, (8, 2))]:  # the optimum is at 1.8, 2.2
        optimizer.tell(design := {"x": x, "y": y}, solve(design))
    for design in ({"x": 1.7, "y": 2.0}, {"x": 1.2, "y": 2.2}):
        guess, truth = optimizer.predict(design)["f"], solve(design)["f"]
        assert abs(guess.mean - truth) < max(2 * guess.std, 0.01)
