"""The formula language, against Python's own arithmetic."""

import math
import random

import numpy as np
import pytest

from optserver_worker.formula import Formula, FormulaError

VALUES = {"x": 2.0, "n": 3, "tip chord": 0.5, "lambda": 4.0, "µ": 0.25, "kernel": "poly", "cruise.CD": 0.01}
VALUES |= {"CD": [1.0, 2.0, 6.0], "pair": [1, 2], "flag": True, "gone": None, "none": [], "nan": math.nan}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x ** 2 + 7 // 2", -1.0),
        ("2 * n + 1", 7),
        ("n ** -1", 1 / 3),
        ("round(2.6 * x)", 5),
        ("`tip chord` * lambda / µ", 8.0),
        ("100 * cruise.CD", 1.0),
        ("kernel == 'poly' and not(flag)", False),
        ("kernel not in ['rbf', 'linear'] and flag == true", True),
        ("sum([kernel, 'rbf', x, kernel] == 'poly')", 2),
        ("['rbf', kernel][n - 2] == 'poly'", True),
        ("(kernel if flag else x) == 'poly' and (x if flag else kernel) == 2", True),
        ("1 < x <= 2", True),
        ("CD * x", [2.0, 4.0, 12.0]),
        ("max(CD, x)", [2.0, 2.0, 6.0]),
        ("mean(CD) + CD[-1] + len(CD)", 12.0),
        ("sum(CD * [1, 0, x])", 13.0),
        ("all(CD > 0)", True),
        ("log(CD - 1) if CD > 1 else 0", [0.0, 0.0, math.log(5)]),
        ("x < 0 and sqrt(-x) > 1", False),
        ("cos(pi)\n + 1_000", 999.0),
    ],
)
def test_a_formula_gives_the_value_and_type_that_python_would(text, expected):
    value = Formula(text).evaluate(VALUES)
    assert value == pytest.approx(expected)
    assert type(value) is type(expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x ^ 2", r"write \*\*"),
        ("tip chord", "backticks"),
        ("sqr(x)", "did you mean 'sqrt'"),
        ("sqrt(x, 2)", "takes 1 value"),
        ("(x", "brackets"),
        ("__import__('os')", "no function"),
        ("(x).real", "cannot hold"),
        ("x.__class__", "no value for"),
        ("[n for n in CD]", "missing"),
        ("'a' * 9", "only be compared"),
        ("kernel", "not a finite number"),
        ("gone + 1", "not a finite number"),
        ("nan < 1", "not a finite number"),
        ("sum(none)", "empty list"),
        ("9 ** 9 ** 9 ** 9", "no finite value"),
        ("1 / (1 / (x - 2))", "division by zero"),
        ("sqrt(-x) > 1", r"sqrt\(-2\)"),
        ("CD + pair", "lists of 2 and 3"),
        ("CD[3]", "no element"),
        ("x+" * 6000, "at most 10,000"),
        ("-" * 9000 + "x", "too deeply"),
        ("(1<" * 60 + "x" + "<2)" * 60, "too deeply"),
    ],
    ids=lambda text: text[:20],
)
def test_a_formula_without_a_value_says_why(text, cause):
    with pytest.raises(FormulaError, match=cause):
        Formula(text).evaluate(VALUES)


def test_work_on_long_lists_is_bounded():
    with pytest.raises(FormulaError, match="operations"):
        Formula(f"max({'x,' * 100})").evaluate({"x": np.ones(1_000_000)})


def test_names_and_compared_texts_are_listed():
    formula = Formula("pi * `a b` + sqrt(c.d) if kernel in ('poly', 'rbf') else min + `a b`")
    assert set(formula.names) == {"a b", "c.d", "kernel", "min"}
    assert formula.find_compared_constants() == [("kernel", "poly"), ("kernel", "rbf")]


def test_many_designs_may_have_choices_of_mixed_types_and_lists():
    columns = {"depth": np.array(["auto", 1, 3], dtype=object), "CD": np.array([[1, 2], [3, 4], [5, 6]]), "k": 2}
    assert Formula("depth != 'auto' and depth > k").evaluate_many(columns, 3).tolist() == [0, 0, 1]
    assert Formula("CD - max(CD)").evaluate_many(columns, 3).tolist() == [[-1, 0]] * 3
    assert Formula("k").evaluate_many(columns, 3).tolist() == [2, 2, 2]


def draw_formula(rng, depth):
    if depth == 0:
        return rng.choice(["a", "b", "a", "b", "0", "2", "0.5"])
    forms = ["({} + {})", "{} - {}", "{} * {}", "{} / ({})", "-{}", "abs({})", "min({}, {})", "sqrt({})", "log({})"]
    forms += ["({} < {} <= {})", "({} == {})", "({} and {})", "({} or {})", "(not {})", "({} if {} else {})"]
    return rng.choice(forms).format(*(draw_formula(rng, depth - 1) for _ in range(3)))


def test_random_formulas_agree_with_python_for_one_design_and_for_many():
    rng = random.Random(1)
    columns = {"a": [-1.5, 0.0, 2.0, 3.0], "b": [2.0, 1.0, 2.0, -0.25]}
    for _ in range(200):
        formula = Formula(draw_formula(rng, 3))
        for a, b, of_many in zip(*columns.values(), formula.evaluate_many(columns, 4), strict=True):
            try:
                expected = eval(formula.text, {"sqrt": math.sqrt, "log": math.log}, {"a": a, "b": b})
            except (ZeroDivisionError, ValueError):
                assert math.isnan(of_many), formula
                with pytest.raises(FormulaError):
                    formula.evaluate({"a": a, "b": b})
            else:
                assert formula.evaluate({"a": a, "b": b}) == of_many == pytest.approx(float(expected)), formula


def test_each_design_may_take_another_element_of_a_list():
    found = Formula("[3, x, 2][n]").evaluate_many({"n": np.array([0, 1, -1, 3]), "x": np.arange(4.0)}, 4)
    np.testing.assert_array_equal(found, [3, 1, 2, np.nan])
    assert Formula("[3, 1, 2][n]").evaluate_many({"n": np.array([2, 0])}, 2).tolist() == [2, 3]
