import pytest

from optserver.core.errors import InputError
from optserver.formats.design_table import read_designs
from optserver.formats.earlier_results import read_results
from optserver.formats.result_columns import find_columns
from tests.core.small_problems import problem_of

VARIABLES = [
    {"name": "x", "lower": 0, "upper": 1},
    {"name": "kernel", "type": "choice", "choices": ["linear", "poly"]},
    {"name": "degree", "type": "integer", "lower": 2, "upper": 6, "active_if": "kernel == 'poly'"},
]
PROBLEM = problem_of(
    VARIABLES,
    [{"name": "ratio", "formula": "lift / drag"}],
    constraints=[{"name": "size", "formula": "x * degree", "max": 4}],
)


@pytest.mark.parametrize(
    "text",
    [
        "x,kernel,degree\n0.12345678901234568,poly,2\n1,linear,\n",
        "Plan of 3 May\n\nNote;Degree;Kernel;X\na;2;Poly;0,12345678901234568\n;;;\nb;5;linear;1\n",
    ],
)
def test_designs_are_read_in_order_with_every_digit(text):
    assert read_designs(text.encode(), PROBLEM, {}).tolist() == [[0.12345678901234568, 1, 2], [1, 0, 4]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,poly,2\n2,poly,2", "line 3: x is 2, outside its bounds"),
        ("1,poly,6", "line 2: size is 6, and must be at most 4"),
        ("0,poly,", "line 2.*degree"),
        ("0,rbf,2", "line 2.*'rbf' is not one of"),
        ("", "holds no design"),
    ],
)
def test_a_row_that_cannot_be_solved_is_refused_by_its_line(rows, message):
    with pytest.raises(InputError, match=message):
        read_designs(f"x,kernel,degree\n{rows}\n".encode(), PROBLEM, {})


@pytest.mark.parametrize(("headings", "cells"), [("lift,drag", "6,2"), ("ratio", "3"), ("lift,ratio", "6,3")])
def test_earlier_results_hold_a_formula_or_what_it_is_computed_from(headings, cells):
    content = f"x,kernel,degree,{headings}\n0.5,linear,,{cells}\n".encode()
    results = read_results(find_columns(content, PROBLEM), PROBLEM)
    assert (results.points.tolist(), results.reasons) == ([[0.5, 0, 4]], [""])
    assert dict(zip(results.names, results.values[0], strict=True)) in ({"lift": 6, "drag": 2}, {"ratio": 3})


def test_earlier_results_that_hold_neither_are_refused():
    with pytest.raises(InputError, match="has no column for drag"):
        read_results(find_columns(b"x,kernel,degree,lift\n0.5,linear,2,6\n", PROBLEM), PROBLEM)
