"""True and false among the results of a table."""

import pytest

from optserver.core.problem import Problem
from optserver.formats.earlier_results import read_results
from optserver.formats.experiment_sheet import read_sheet
from optserver.formats.result_columns import find_columns

BASE = {"variables": [{"name": "x", "lower": 0, "upper": 1}], "objectives": [{"name": "f"}]}


def read(text, constraint, **keys):
    problem = Problem.from_dict(BASE | {"constraints": [constraint]} | keys)
    return read_results(find_columns(text.encode(), problem), problem)


@pytest.mark.parametrize("words", [("true", "false"), ("WAHR", "FALSCH"), ("Yes", "0")])
@pytest.mark.parametrize("constraint", [{"name": "tight", "min": 1}, {"name": "c", "formula": "not tight", "max": 0}])
def test_true_and_false_are_results(words, constraint):
    found = read("x,f,tight\n0.1,2.5,{}\n0.2,3.5,{}\n".format(*words), constraint)
    assert found.values.tolist() == [[2.5, 1], [3.5, 0]]


def test_each_case_may_have_them():
    keys = {"cases": [{"name": "a"}, {"name": "b"}], "objectives": [{"name": "a.f"}]}
    found = read("x,a.f,a.tight,b.tight\n0.1,2.5,True,False\n", {"name": "tight", "min": 1}, **keys)
    assert found.values.tolist() == [[2.5, 1, 0]]


@pytest.mark.parametrize(
    ("first", "constraint"),
    [
        ("0.3", {"name": "g", "max": 0.5}),
        ("1", {"name": "g", "max": 200}),
        ("1", {"name": "c", "formula": "g == 'false'", "max": 0}),
    ],
)
def test_a_false_in_place_of_a_measurement_or_a_text_is_no_zero(first, constraint):
    assert read(f"x,f,g\n0.1,2.5,{first}\n0.2,3.5,false\n", constraint).reasons[1]


def test_no_in_a_sheet_is_an_answer_and_not_a_failure():
    problem = Problem.from_dict(BASE | {"constraints": [{"name": "leaks", "max": 0}]})
    filled, _ = read_sheet(b"id,x,f,leaks\n1,0.1,2.5,no\n2,0.2,3.5,yes\n", problem, "run")
    assert [each.outputs for each in filled] == [{"f": 2.5, "leaks": 0}, {"f": 3.5, "leaks": 1}]
