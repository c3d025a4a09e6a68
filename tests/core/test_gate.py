import math
from decimal import Decimal

import numpy as np
import pytest

from optserver.core import gate
from tests.core.small_problems import problem_of, reals

DRAG = problem_of(reals(1), ["drag"])
INVERSE = problem_of(reals(1), [{"name": "miss", "curve": "cp", "target": [1, 2, 3]}])


@pytest.mark.parametrize(
    ("outputs", "reason"),
    [
        *[({"drag": value}, "drag is not finite") for value in (math.inf, -math.inf, math.nan, "NaN", "-inf", 10**400)],
        *[({"drag": value}, f"drag is not a number: {value!r}") for value in (None, True, "low", [1.0, 2.0])],
        ({"drag": np.ma.masked}, "drag is not finite"),
        ({"drag": np.ma.array([1], mask=True)}, "drag is not finite"),
        ({"drag": 0.1, "error": 3}, "3"),
        ({"Cd": 0.1}, "expected drag, found Cd"),
        ({}, "expected drag, found nothing"),
        ({"drag": 0.1, "error": "mesh failed"}, "mesh failed"),
        (None, "the solver gave no result"),
        (0.1, "expected a dictionary of outputs, found float"),
    ],
)
def test_a_bad_result_fails_with_its_reason(outputs, reason):
    assert gate.judge(DRAG, outputs) == gate.Verdict(reason=reason)


@pytest.mark.parametrize(
    "value", [2, 2.0, np.float32(2), np.int64(2), np.array(2.0), np.array([[2.0]]), [2], Decimal(2), np.ma.array([2.0])]
)
def test_any_kind_of_number_passes(value):
    assert gate.judge(DRAG, {"drag": value, "error": None, "note": "fine"}).values.tolist() == [2.0]


@pytest.mark.parametrize("residual", [1e-7, np.float32(0.5), np.array([1e-3, 1e-4])])
def test_a_float_named_error_is_a_residual(residual):
    assert gate.judge(DRAG, {"drag": 2, "error": residual}).values.tolist() == [2.0]


@pytest.mark.parametrize(
    ("keys", "value"),
    [
        ({"min": 0.7, "max": 0.7, "tolerance": 0.1}, 0.8),
        ({"max": 0.3, "margin": 0.1}, 0.2),
        ({"min": 0.1, "margin": 0.2}, 0.3),
    ],
)
def test_a_value_on_a_widened_or_narrowed_limit_is_feasible(keys, value):
    problem = problem_of(reals(1), ["drag"], constraints=[{"name": "gap"} | keys])
    assert gate.violations(problem, np.array([[1, value]])).tolist() == [0]


def test_an_output_does_not_pass_for_the_constant_pi():
    problem = problem_of(reals(1), [{"name": "area", "formula": "pi * r**2"}])
    assert "pi is the constant, but an output" in gate.judge(problem, {"r": 1, "pi": 12.0}).reason
    assert gate.judge(problem, {"r": 1, "pi": 3.14159}).values == pytest.approx([math.pi], rel=1e-5)


@pytest.mark.parametrize(("name", "expected"), [("pi", 2), ("ratio", math.pi)])
def test_a_formula_within_a_case_takes_that_cases_own_pi(name, expected):
    cases = [{"name": "idle", "values": {name: 2}}, {"name": "full", "values": {name: 10}}]
    keys = {"outputs": [{"name": "p", "formula": "q * pi"}], "constraints": [{"name": "idle.p", "max": 3}]}
    problem = problem_of(reals(1), ["idle.q"], cases=cases, **keys)
    assert gate.judge(problem, {"idle.q": 1, "full.q": 1}).values.tolist() == [1, expected]


@pytest.mark.parametrize("force", [{"x": 3, "y": 4}, {"x": [3], "y": [4], "z": [12]}])
def test_a_vector_does_not_pass_for_its_y(force):
    problem = problem_of(reals(1), [{"name": "load", "formula": "hypot(force)"}])
    assert "'force' is not a finite number" in gate.judge(problem, {"force": force}).reason


def test_a_masked_point_fails_a_curve():
    assert gate.judge(INVERSE, {"cp": np.ma.masked_less([1.0, -1.0, 2.0], 0)}).reason == "cp is not finite"


@pytest.mark.parametrize(
    ("keys", "lift", "is_met"),
    [({}, 0.6999999999999461, True), ({}, 0.70001, False), ({"tolerance": 1e-3}, 0.7009, True)],
)
def test_an_equality_is_met_within_its_tolerance(keys, lift, is_met):
    problem = problem_of(reals(1), constraints=[{"name": "CL", "min": 0.7, "max": 0.7} | keys])
    assert (gate.violations(problem, np.array([[0.0, lift]]))[0] == 0) == is_met


def test_formulas_use_variables_values_outputs_and_each_other():
    problem = problem_of(
        reals(1),
        [{"name": "cost", "formula": "price * mass / efficiency"}],
        constraints=[{"name": "efficiency", "formula": "lift / drag", "min": 1}, {"name": "x0", "max": 1}],
        solver={"command": "solve", "values": {"price": 3}},
    )
    assert problem.solver_outputs == ["mass", "lift", "drag"]
    point = np.array([0.5])
    assert gate.judge(problem, {"mass": 2, "lift": 8, "drag": 2, "cost": 0}, point).values.tolist() == [1.5, 4]
    assert "division by zero" in gate.judge(problem, {"mass": 2, "lift": 8, "drag": 0}, point).reason
    assert gate.judge(problem, {"mass": 2, "lift": 8}, point, is_earlier=True).reason.startswith("expected drag, found")
    table_row = {"mass": 2, "efficiency": 4}
    assert gate.judge(problem, table_row, point).reason.startswith("expected lift, drag, found")
    assert gate.judge(problem, table_row, point, is_earlier=True).values.tolist() == [1.5, 4]


@pytest.mark.parametrize(
    ("limits", "worst"), [({"max": 5}, 4), ({"min": 0}, -3), ({"min": -3.5, "max": 5}, -3), ({"min": -9, "max": 3}, 4)]
)
def test_a_constraint_on_a_list_holds_for_each_element(limits, worst):
    problem = problem_of(reals(1), constraints=[{"name": "stress"} | limits])
    assert gate.judge(problem, {"f": 0, "stress": np.array([1, -3, 4])}).values.tolist() == [0, worst]
    assert gate.judge(problem, {"f": 0, "stress": [1, math.nan]}).reason == "stress is not finite"
    assert gate.judge(problem, {"f": 0, "stress": []}).values is None


def test_an_objective_may_be_named_error():
    assert gate.judge(problem_of(reals(1), ["error"]), {"error": 0.5}).values.tolist() == [0.5]


def test_a_missing_constraint_is_named():
    problem = problem_of(reals(1), ["drag"], constraints=[{"name": "thickness", "min": 0.1}])
    assert gate.judge(problem, {"drag": 1.0}).reason == "expected thickness, found only drag"


def test_a_curve_objective_is_the_mean_squared_distance():
    verdict = gate.judge(INVERSE, {"cp": np.array([1.0, 4.0, 2.0])})
    assert verdict.values.tolist() == [5 / 3]
    assert verdict.residuals[0].tolist() == [0, 2, -1]


@pytest.mark.parametrize(
    ("curve", "cause"),
    [
        ([1, math.nan, 3], "cp is not finite"),
        ([1, 1e200, 3], "miss is not finite"),
        ([1, 2], "2 points and its target 3"),
    ],
)
def test_a_bad_curve_fails(curve, cause):
    assert cause in gate.judge(INVERSE, {"cp": curve}).reason


def test_violations_add_up_over_both_sides_of_each_constraint():
    problem = problem_of(reals(1), constraints=[{"name": "f", "max": 5}, {"name": "g", "min": 1, "max": 2}])
    assert gate.violations(problem, np.array([[5.0, 1.0], [7.0, 0.5], [0.0, 5.0]])).tolist() == [0, 2.5, 3]


def judge_limited(value, **keys):
    return gate.judge(problem_of(reals(1), constraints=[{"name": "g", **keys}]), {"f": 2, "g": value, "code": value})


@pytest.mark.parametrize(("value", "number"), [(True, 1), (np.False_, 0), (np.array([True, False]), 0)])
def test_a_truth_value_serves_a_constraint_that_tells_true_from_false(value, number):
    assert judge_limited(value, min=1).values.tolist() == [2, number]
    assert judge_limited(value, max=250).reason.startswith("g is not a number")


@pytest.mark.parametrize("text", ["NaN", "-Infinity", "0", "false", ["NaN", 1]])
@pytest.mark.parametrize("formula", ["code != 0", "code not in [0, -1]"])
def test_a_quoted_value_does_not_pass_for_one_that_differs(formula, text):
    assert judge_limited(text, formula=formula, min=1).reason.startswith("g cannot be computed: 'code'")


@pytest.mark.parametrize(
    ("formula", "text"),
    [("code != 0", "diverged"), ("code == 'inf' or code > 3", "inf"), ("1 if f > 0 else code", "NaN")],
)
def test_other_texts_serve_a_formula(formula, text):
    assert judge_limited(text, formula=formula, min=1).values.tolist() == [2, 1]


@pytest.mark.parametrize("formula", ["hypot(d[-1])", "(2 * d)[-1]", "size[0]"])
def test_no_cell_of_a_table_passes_for_its_row(formula):
    problem = problem_of(reals(1), [{"name": "f", "formula": formula}], outputs=[{"name": "size", "formula": "abs(d)"}])
    assert "d is a table" in gate.judge(problem, {"d": np.array([[0, 0, 0], [3, 4, 0]])}).reason
    assert not gate.judge(problem, {"d": np.array([[3], [4]])}).reason


def test_one_element_of_one_case_does_not_pass_for_that_of_every_case():
    def judge(formula, a, b):
        problem = problem_of(reals(1), [{"name": "f", "formula": formula}], cases=[{"name": "a"}, {"name": "b"}])
        return gate.judge(problem, {"a.d": a, "b.d": b})

    assert "d is a list in each case" in judge("d[-1]", [0, 5], [0, 1]).reason
    assert judge("max(a.d[-1], b.d[-1]) + min(d)", [2, 5], [3, 1]).values.tolist() == [6]
    assert judge("d[-1]", 5, 1).values.tolist() == [1]
