"""Input that would take minutes or gigabytes is refused before it does."""

import pytest

from optserver import InputError, Optimizer, Problem
from optserver.formats.json_results import read_json_export

VARIABLES = [{"name": f"x{k}", "lower": 0, "upper": 1} for k in range(200)]


def test_too_much_text_in_formulas():
    outputs = [{"name": f"o{k}", "formula": " " * 9000 + "x0"} for k in range(60)]
    with pytest.raises(InputError, match="outputs: their formulas are past the limit of 500,000"):
        Problem.from_dict({"variables": VARIABLES, "outputs": outputs})


def test_too_large_a_drawn_plan():
    with pytest.raises(InputError, match="200 variables may have at most 50,000 designs"):
        Optimizer(Problem.from_dict({"variables": VARIABLES}), "lhs", budget=50_001)


def test_too_many_objects_in_a_json_export():
    with pytest.raises(InputError, match="3,000,000 lists and objects"):
        read_json_export(b'{"format": 2, "evaluations": [' + b"{}," * 3_000_000 + b"{}]}")
