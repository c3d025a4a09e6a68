import math

import numpy as np
import pytest
from scipy.stats import norm

from optserver import InputError, Problem, minimize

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


def test_parts_have_the_scatter_and_nothing_else_moves(explorer):
    x, y = np.transpose([[*part.values()] for part in explorer.draw_parts(256)])
    assert (x.mean(), x.std()) == pytest.approx((2, 0.02), abs=5e-4)
    assert set(y) == {2}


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
