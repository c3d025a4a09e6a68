import pytest

from optserver.core.problem import Problem
from optserver.formats.result_columns import find_columns

BEAM = Problem.from_dict(
    {"variables": [{"name": "a", "lower": 0, "upper": 9, "unit": "mm"}], "objectives": [{"name": "f", "unit": "kg"}]}
)


@pytest.mark.parametrize(("right", "wrong"), [("kg", "g"), ("kilograms", "grams"), ("KG", "lb")])
@pytest.mark.parametrize(
    "head",
    ["a,w\n# mm,{}", "mm,{}\na,w", "a,w\nmillimetre,{}", "a,w in {}", "a,w_{}", "a,w ({}) dry", "# a w\n# mm {}"],
)
def test_a_unit_is_checked_wherever_the_table_states_it(head, right, wrong):
    for unit in (right, wrong):
        text = head.format(unit) + ("\n1,2\n" if "," in head else "\n1 2\n")
        heading = next(line for line in text.splitlines() if "w" in line).partition(",")[2] or "w"
        doubts = find_columns(text.encode(), BEAM, {"f": heading}).doubts
        assert [cause.endswith(f"but in {wrong}; convert it") for cause in doubts.values()] == [True] * (unit == wrong)
