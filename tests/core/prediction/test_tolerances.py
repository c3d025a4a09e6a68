import math

import numpy as np
import pytest
from scipy.stats import norm

from optserver import InputError, Problem, minimize
from optserver.core.prediction.optimum import find_best_design
from optserver.core.prediction.parts import describe_parts, draw_parts
from optserver.core.space import Space

VARIABLES = [{"name": "x", "lower": 1, "upper": 3, "scatter": "1%"}, {"name": "y", "lower": 2, "upper": 4}]
CORNER = {"x": 2, "y": 2}


def solve(d):
    return {"bowl": (d["x"] - 2) ** 2, "both": [d["x"] + d["y"], d["x"] - d["y"] + 4]}


@pytest.fixture(scope="module")
def explorer():
    keys = {"variables": VARIABLES, "objectives": [{"name": "bowl"}], "constraints": [{"name": "both", "max": 4}]}
    result = minimize(solve, Problem.from_dict(keys), algorithm="lhs", budget=20, seed=1)
    result.tell(CORNER, solve(CORNER))
    return result.explore()


def test_a_design_on_one_limit_loses_half_its_parts_and_on_two_independent_ones_three_quarters(explorer):
    assert explorer.tolerances().share_feasible == pytest.approx(0.5, abs=0.01)
    found = explorer.tolerances(scatter={"y": 0.02})  # also below its bound
    assert found.share_feasible == pytest.approx(0.25, abs=0.01)
    assert found.least_share <= found.share_feasible <= found.most_share
    assert found.outputs["both"].share_within_limits == found.share_feasible


def test_an_output_scatters_at_its_optimum_where_it_has_no_slope(explorer):
    bowl = explorer.tolerances(scatter={"x": 0.1, "y": 0.1}).outputs["bowl"]
    assert (bowl.nominal, bowl.mean, bowl.std) == pytest.approx((0, 0.01, 0.01 * math.sqrt(2)), abs=5e-4)
    assert bowl.causes["x"] > 0.98
    assert sum(bowl.counts) == 4096


def test_a_design_that_rests_on_the_margin_keeps_the_share(explorer):
    problem = explorer.keep_share(0.99, scatter={"x": 0.02, "y": 0.02})
    (constraint,) = problem.constraints
    assert 0.99 <= norm.cdf(constraint.margin / (0.02 * math.sqrt(2))) ** 2 < 0.994
    assert (constraint.max, constraint.limits) == (4, (None, 4 - constraint.margin))
    assert Problem.from_dict(problem.to_dict()).variables[1].scatter == 0.02


@pytest.mark.parametrize(("y", "near_limits"), [(2, 2), (2.3, 1)])
def test_a_design_with_room_to_spare_still_gets_the_margin_that_the_search_will_come_to_rest_on(
    explorer, y, near_limits
):
    (constraint,) = explorer.keep_share(0.99, {"x": 1.5, "y": y}, {"x": 0.02, "y": 0.02}).constraints
    assert 0.99 <= norm.cdf(constraint.margin / (0.02 * math.sqrt(2))) ** near_limits < 0.994


def test_parts_have_the_scatter_and_nothing_else_moves(explorer):
    x, y = np.transpose([[*part.values()] for part in explorer.draw_parts(256)])
    assert (x.mean(), x.std()) == pytest.approx((2, 0.02), abs=5e-4)
    assert set(y) == {2}


def test_parts_over_cases_with_log_integer_and_inactive_variables_match_the_closed_form():
    variables = [
        {"name": "x", "lower": 0.1, "upper": 100, "log": True, "scatter": "2%"},
        {"name": "y", "lower": 1, "upper": 3, "scatter": 0.03},
        {"name": "n", "type": "integer", "lower": 1, "upper": 4},
        {"name": "rib", "lower": 1, "upper": 2, "scatter": 0.1, "active_if": "n == 1"},
    ]
    keys = {
        "cases": [{"name": "light", "values": {"k": 1}}, {"name": "heavy", "values": {"k": 2}}],
        "objectives": [{"name": "f", "formula": "log(x) + y + rib", "goal": "maximize"}],
        "constraints": [{"name": "load", "max": 20}],
    }
    problem, design = Problem.from_dict({"variables": variables} | keys), {"x": 40 / 9, "y": 3, "n": 4}
    result = minimize(
        lambda d: {"load": d["k"] * d["x"] * d["y"] ** 2 / d["n"]}, problem, algorithm="lhs", budget=30, seed=1
    )
    spreads = result.explore().tolerances(design).outputs
    assert spreads["load"].std == pytest.approx(20 * math.hypot(0.02, 0.02), rel=0.03)
    assert spreads["f"].causes == pytest.approx({"x": 4 / 13, "y": 9 / 13}, abs=0.01)
    assert result.explore().active_constraints(design)[0].gain == pytest.approx(math.log(1.01), rel=0.05)


def test_parts_are_allowed_where_their_design_is_by_rounding_or_as_the_baseline():
    steps = [{"name": name, "lower": 0.1, "upper": 1, "step": 0.1, "baseline": 0.15} for name in "ab"]
    keys = {"variables": [*steps, VARIABLES[0]], "constraints": [{"name": "t", "formula": "a + b", "max": 0.3}]}
    explorer = minimize(
        lambda d: {"f": d["x"]}, problem := Problem.from_dict(keys), algorithm="lhs", budget=4, seed=1
    ).explore()
    assert explorer.tolerances({"a": 0.2, "b": 0.1, "x": 2}).share_feasible == 1
    baseline = np.array([0.15, 0.15, 2])
    assert Space(describe_parts(problem, baseline)).allows(draw_parts(problem, baseline, 4)).all()


def test_a_flag_holds_where_the_results_around_keep_it_and_gets_no_margin():
    def solve(d):
        return {"f": d["x"], "converged": int(d["x"] + d["y"] > 4.5), "valid": 1}

    limits = [{"name": "converged", "min": 1}, {"name": "valid", "min": 1}, {"name": "f", "max": 2.6}]
    problem = Problem.from_dict({"variables": VARIABLES, "objectives": [{"name": "f"}], "constraints": limits})
    result, inside = minimize(solve, problem, algorithm="lhs", budget=16, seed=1), {"x": 2.5, "y": 3.5}
    result.tell(inside, solve(inside))
    explorer = result.explore()
    assert explorer.tolerances(inside).share_feasible > 0.99
    assert explorer.predict({"x": 2.4, "y": 3.5}).chance_feasible > 0.75 > explorer.predict(CORNER).chance_feasible
    assert [bool(c.margin) for c in explorer.keep_share(0.9, inside).constraints] == [False, False, True]
    with pytest.raises(InputError, match="converged is the same in all results that keep it"):
        explorer.keep_share(0.9, {"x": 2, "y": 2.8}, {"y": 0.4})


@pytest.mark.parametrize("flag", [lambda lack: max(0, lack), lambda lack: int(lack > 0)])
def test_after_a_sparse_plan_the_range_of_shares_by_a_solvers_flag_holds_the_true_one(flag):
    variables = [{"name": name, "lower": 1, "upper": 3, "scatter": 0.03} for name in "xy"]
    problem = Problem.from_dict({"variables": variables, "constraints": [{"name": "clash", "max": 0}]})
    for seed in range(3):
        result = minimize(
            lambda d: {"clash": flag(4 - d["x"] - d["y"])}, problem, algorithm="lhs", budget=20, seed=seed
        )
        for y in (1.9, 2, 2.1):
            parts = result.explore().tolerances({"x": 2, "y": y})
            assert parts.least_share - 0.02 <= norm.cdf(2 + y, 4, 0.03 * 2**0.5) <= parts.most_share + 0.02
        assert result.explore().tolerances({"x": 2.6, "y": 2.6}).least_share > 0.99


def test_the_range_of_shares_allows_for_the_rounding_of_an_output():
    """The design's sum is printed as 4.0, and so is that of every part below 4.05."""
    variables = [{"name": name, "lower": 1, "upper": 3, "scatter": 0.02} for name in "xy"]
    problem = Problem.from_dict({"variables": variables, "constraints": [{"name": "sum", "max": 4}]})
    result = minimize(lambda d: {"sum": round(d["x"] + d["y"], 1)}, problem, algorithm="lhs", budget=40, seed=1)
    for y in (1.96, 2, 2.04):
        result.tell({"x": 2, "y": y}, {"sum": 4.0})
        parts = result.explore().tolerances({"x": 2, "y": y})
        assert parts.least_share <= norm.cdf(4.05, 2 + y, 0.02 * 2**0.5) <= parts.most_share


@pytest.mark.parametrize(("algorithm", "step"), [("grid", None), ("lhs", 0.5)])
def test_results_that_repeat_because_a_variable_does_are_not_taken_to_be_rounded(algorithm, step):
    variables = [{"name": "x", "lower": 1, "upper": 3, "step": step, "scatter": 0.02}, VARIABLES[1]]
    problem = Problem.from_dict({"variables": variables, "constraints": [{"name": "g", "max": 3.1}]})
    result = minimize(lambda d: {"g": 1.5 * d["x"]}, problem, algorithm=algorithm, budget=25, seed=1)
    assert result.explore().tolerances({"x": 2, "y": 3}).least_share > 0.95


def test_a_formula_that_is_cut_off_at_its_limit_is_broken_where_its_input_says():
    def solve(d):
        return {"f": (d["x"] - 1.2) ** 2 + (d["y"] - 1.2) ** 2, "overlap": 4 - d["x"] - d["y"]}

    variables = [{"name": name, "lower": 1, "upper": 3, "scatter": 0.02} for name in "xy"]
    aims = {"objectives": [{"name": "f"}], "constraints": [{"name": "clash", "formula": "max(0, overlap)", "max": 0}]}
    problem = Problem.from_dict({"variables": variables} | aims)
    explorer = minimize(solve, problem, algorithm="lhs", budget=14, seed=2).explore()
    assert [explorer.predict({"x": x, "y": 2}).chance_feasible for x in (1.98, 2.02)] == pytest.approx([0, 1], abs=0.01)
    parts = explorer.tolerances({"x": 2, "y": 2})
    assert [parts.least_share, parts.share_feasible, parts.most_share] == pytest.approx([0.5] * 3, abs=0.02)
    assert find_best_design(explorer.predictor, explorer.find_point(None), []) == pytest.approx([2, 2], abs=0.002)


def test_a_solved_design_that_breaks_a_cut_off_formula_does_not_make_all_others_break_it():
    def solve(d):
        return {"f": d["x"] + d["y"], "overlap": 4 - d["x"] - d["y"] + 0.02 * np.sin(40 * d["x"] * d["y"])}

    variables = [{"name": name, "lower": 1, "upper": 3, "scatter": 0.2} for name in "xy"]
    aims = {"objectives": [{"name": "f"}], "constraints": [{"name": "clash", "formula": "max(0, overlap)", "max": 0}]}
    problem = Problem.from_dict({"variables": variables} | aims)
    explorer = minimize(solve, problem, algorithm="lhs", budget=20, seed=2).explore()
    broken = [d for d in map(problem.design, explorer.predictor.training.points) if 0 < solve(d)["overlap"] < 0.6]
    assert len(broken) > 2
    shares = [norm.cdf(d["x"] + d["y"], 4, 0.2 * 2**0.5) for d in broken]
    assert [explorer.tolerances(d).share_feasible for d in broken] == pytest.approx(shares, abs=0.03)
    best = [find_best_design(explorer.predictor, explorer.find_point(d), []).sum() for d in broken]
    assert best == pytest.approx([4] * len(broken), abs=0.05)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda explorer: explorer.tolerances(scatter={"x": 0}), "No variable of this design has scatter"),
        (lambda explorer: explorer.tolerances(scatter={"z": 1}), "no variable 'z'"),
        (lambda explorer: explorer.tolerances(scatter={"x": "wide"}), "'x', scatter: should be a number from 0"),
        (lambda explorer: explorer.tolerances(scatter={"x": -1}), "should be a number from 0"),
        (lambda explorer: explorer.keep_share(99), "from 50% to 99.9%"),
        (lambda explorer: explorer.draw_parts(0), "from 1 to"),
    ],
)
def test_a_question_without_an_answer_says_why(explorer, ask, message):
    with pytest.raises(InputError, match=message):
        ask(explorer)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"variables": [VARIABLES[0] | {"type": "integer"}]}, "only a real variable"),
        ({"variables": [VARIABLES[0] | {"upper": 1}]}, "scatter needs a range"),
        ({"constraints": [{"name": "g", "min": 0, "max": 1, "margin": 0.6}]}, "margin leaves no room"),
    ],
)
def test_scatter_and_margins_that_cannot_work_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        Problem.from_dict({"variables": VARIABLES} | keys)


def test_a_long_list_between_two_limits_is_predicted_by_its_ends():
    """Its worst element jumps from one limit to the other."""
    keys = {"objectives": [{"name": "f", "formula": "-y"}], "constraints": [{"name": "gain", "min": -3, "max": 3}]}
    problem = Problem.from_dict({"variables": VARIABLES} | keys)
    result = minimize(
        lambda d: {"gain": np.linspace(-d["y"], d["y"], 61) + d["x"] - 2}, problem, algorithm="lhs", budget=20, seed=1
    )
    explorer, design = result.explore(), {"x": 2, "y": 2.98}
    found = explorer.tolerances(design)
    assert found.share_feasible == pytest.approx(norm.cdf(1) - norm.cdf(-1), abs=0.02)
    assert found.outputs["gain"].std == pytest.approx(0.02 * math.sqrt(1 - 2 / math.pi), rel=0.05)
    assert result.predict({"x": 2.01, "y": 3.5}).chance_feasible < 0.01


def test_a_long_list_whose_one_end_rests_on_a_limit_is_judged_by_the_other():
    keys = {"objectives": [{"name": "f", "formula": "-y"}], "constraints": [{"name": "sag", "min": 0, "max": 5}]}
    problem = Problem.from_dict({"variables": VARIABLES} | keys)
    result = minimize(
        lambda d: {"sag": np.linspace(0, d["x"] + d["y"], 61)}, problem, algorithm="lhs", budget=20, seed=1
    )
    found = result.explore().tolerances({"x": 2, "y": 2.98})
    assert found.share_feasible == pytest.approx(norm.cdf(1), abs=0.02)
