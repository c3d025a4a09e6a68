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
