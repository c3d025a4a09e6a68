import numpy as np
import pytest

from optserver import InputError, Optimizer, Problem, minimize
from optserver.core.prediction.optimum import find_best_design

AREA = {"name": "area", "min": 4}


def solve(d):
    area = d["x"] * d["y"]
    flags = {"valid": 1, "meshed": int(d["x"] < 2.7), "converged": int(area > 4), "lack": max(0, 4 - area)}
    return {"f": d["x"] + d["y"], "area": area, "overlap": d["x"] - 2.7} | flags


def explore(*constraints, **settings):
    variables = [{"name": name, "lower": 1, "upper": 3} for name in "xy"]
    problem = Problem.from_dict({"variables": variables, "objectives": [{"name": "f"}], "constraints": constraints})
    return minimize(solve, problem, seed=1, **settings).explore()


def test_flags_that_do_not_hold_a_design_back_are_not_active():
    explorer = explore(
        {"name": "valid", "min": 1},
        {"name": "meshed", "min": 1},
        {"name": "clash", "formula": "max(0, overlap)", "max": 0},
        {"name": "overhang", "formula": "max(0, x - 2.9)", "max": 0},
        AREA,
        algorithm="lhs",
        budget=30,
    )
    (active,) = explorer.active_constraints({"x": 2, "y": 2})
    assert (active.name, active.gain) == ("area", pytest.approx(4 - 2 * 3.96**0.5, rel=0.02))
    broken = {active.name: active.limit for active in explorer.active_constraints({"x": 2.95, "y": 2})}
    assert broken == {"meshed": 1, "clash": 0, "overhang": 0}


def test_a_price_that_goes_with_a_choice_is_no_flag():
    variables = [{"name": "x", "lower": 1, "upper": 3}, {"name": "metal", "type": "choice", "choices": ["Fe", "Al"]}]
    aims = {"objectives": [{"name": "size", "formula": "x"}], "constraints": [{"name": "price", "max": 20}]}
    problem = Problem.from_dict({"variables": variables} | aims)
    result = minimize(
        lambda d: {"price": 10 if d["metal"] == "Fe" else 30}, problem, algorithm="lhs", budget=12, seed=1
    )
    assert result.predict({"x": 1, "metal": "Fe"})["price"].mean == pytest.approx(10, abs=0.01)


def test_a_constraint_that_names_a_variable_is_active_like_any_other():
    (active,) = explore({"name": "x", "min": 1.5}, algorithm="lhs", budget=12).active_constraints({"x": 1.5, "y": 1})
    assert (active.name, active.gain) == ("x", pytest.approx(0.015, rel=0.05))


@pytest.mark.parametrize(("name", "side", "limit"), [("converged", "min", 1), ("lack", "max", 0)])
def test_a_solvers_flag_that_holds_the_best_design_back_is_active_with_its_own_limit_and_no_gain(name, side, limit):
    (active,) = explore({"name": name, side: limit}, budget=40).active_constraints()
    assert (active.name, active.limit, active.gain) == (name, limit, None)


@pytest.mark.parametrize("cases", [[], [{"name": "hot"}, {"name": "cold"}]])
def test_a_best_design_on_the_border_of_a_flag_loses_half_its_parts_and_leads_to_no_design_far_beyond(cases):
    def solve(d):
        area = d["x"] * d["y"]
        by_case = {"hot.converged": int(area > 4), "cold.converged": 1}
        return {"f": d["x"] + d["y"]} | (by_case if cases else {"converged": int(area > 4)})

    variables = [{"name": name, "lower": 1, "upper": 3, "scatter": 0.02} for name in "xy"]
    aims = {"objectives": [{"name": "size", "formula": "x + y"}], "constraints": [{"name": "converged", "min": 1}]}
    optimizer = Optimizer(Problem.from_dict({"variables": variables, "cases": cases} | aims), budget=1)
    rng = np.random.default_rng(0)
    for x, y in np.vstack([rng.uniform(1, 3, (20, 2)), rng.normal(2, 0.05, (40, 2)), [2.001, 2.001]]).tolist():
        optimizer.tell({"x": x, "y": y}, solve({"x": x, "y": y}))
    explorer = optimizer.explore()
    assert explorer.tolerances({"x": 2.001, "y": 2.001}).share_feasible == pytest.approx(0.53, abs=0.1)
    assert find_best_design(explorer.predictor, explorer.find_point(None), []).prod() == pytest.approx(4, abs=0.1)
    assert explorer.predict({"x": 2.1, "y": 2.1}).chance_feasible > 0.9
    assert explorer.predict({"x": 1.9, "y": 1.9}).chance_feasible < 0.1
    assert explorer.summarize("converged").quality.r_squared > 0.5


@pytest.mark.parametrize(
    "flag",
    [
        {"name": "converged", "min": 0.5},
        {"name": "converged", "min": 1, "max": 1},
        {"name": "diverged", "formula": "1 - converged", "max": 0},
        {"name": "stages", "min": 1},
        {"name": "code", "max": 2.5},
        {"name": "lack", "max": 0},
        {"name": "lack", "max": 1e-6},
    ],
)
def test_a_solvers_flag_has_the_same_border_however_it_is_written(flag):
    variables = [{"name": name, "lower": 1, "upper": 3, "scatter": 0.02} for name in "xy"]
    aims = {"objectives": [{"name": "size", "formula": "x + y"}], "constraints": [flag]}
    optimizer, rng = Optimizer(Problem.from_dict({"variables": variables} | aims), budget=1), np.random.default_rng(1)
    for x, y in np.vstack([rng.uniform(1, 3, (20, 2)), rng.normal(2, 0.05, (40, 2)), [2.001, 2.001]]).tolist():
        outputs = solve({"x": x, "y": y})
        optimizer.tell(
            {"x": x, "y": y}, outputs | {"stages": [1, outputs["converged"]], "code": 3 - outputs["converged"]}
        )
    explorer = optimizer.explore()
    assert [explorer.tolerances({"x": x, "y": x}).share_feasible for x in (2.001, 2.1)] == pytest.approx(
        [0.53, 1], abs=0.1
    )
    assert explorer.predict({"x": 2.6, "y": 2.6}).chance_feasible > 0.9
    assert find_best_design(explorer.predictor, explorer.find_point(None), []).prod() == pytest.approx(4, abs=0.1)
    assert [(active.name, active.gain) for active in explorer.active_constraints()] == [(flag["name"], None)]
    for design in (None, {"x": 2.6, "y": 2.6}):
        with pytest.raises(InputError, match="can have no margin"):
            explorer.keep_share(0.99, design)


def explore_near_area_of_4(solve, constraint):
    """From results all over the space, and many near the design (2, 2)."""
    variables = [{"name": name, "lower": 1, "upper": 3, "scatter": 0.02} for name in "xy"]
    aims = {"objectives": [{"name": "size", "formula": "x + y"}], "constraints": [constraint]}
    optimizer, rng = Optimizer(Problem.from_dict({"variables": variables} | aims), budget=1), np.random.default_rng(1)
    on_border = [[x, 4.001 / x] for x in (1.9, 2, 2.1)]
    for x, y in np.vstack([rng.uniform(1, 3, (20, 2)), rng.normal(2, 0.05, (40, 2)), on_border]).tolist():
        optimizer.tell({"x": x, "y": y}, solve(x * y))
    return optimizer.explore()


def test_an_equality_that_is_met_to_the_last_printed_digit_is_no_flag():
    explorer = explore_near_area_of_4(lambda area: {"area": round(area, 2)}, {"name": "area", "min": 4, "max": 4})
    assert find_best_design(explorer.predictor, np.array([1.5, 2.8]), []) == pytest.approx([2, 2], abs=0.05)
    (active,) = explorer.active_constraints()
    assert active.gain == pytest.approx(4 - 2 * 3.96**0.5, rel=0.1)


@pytest.mark.parametrize(("worst", "share"), [(2, 0.5), (1, 1)])
def test_a_status_of_which_two_codes_are_accepted_is_a_flag(worst, share):
    explorer = explore_near_area_of_4(
        lambda area: {"code": 0 if area > 6 else 1 if area > 4 else worst}, {"name": "code", "max": 1}
    )
    assert [explorer.tolerances({"x": x, "y": x}).share_feasible for x in (2, 2.2)] == pytest.approx(
        [share, 1], abs=0.1
    )
    assert explorer.predict({"x": 2.2, "y": 2.2}).chance_feasible > 0.9


@pytest.mark.parametrize("failure", [None, {"area": 1e10}])
def test_parts_on_which_the_solver_would_fail_are_not_feasible(failure):
    explorer = explore_near_area_of_4(lambda area: {"area": area} if area > 4 else failure, {"name": "area", "max": 8})
    parts = explorer.tolerances({"x": 2, "y": 2})
    assert parts.least_share < 0.5 < parts.most_share and parts.share_feasible == pytest.approx(0.5, abs=0.1)
    with pytest.raises(InputError, match="The solver would fail on"):
        explorer.keep_share(0.99)
    assert explorer.keep_share(0.99, {"x": 2.8, "y": 2.8}).constraints[0].margin
