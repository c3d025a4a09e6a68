import pytest

from optserver.core.errors import InputError
from optserver.core.study_grid import read_grid, variants
from tests.core.small_problems import problem_of, reals

PROBLEM = problem_of(reals(2))


def test_a_key_makes_variants_only_of_the_algorithms_that_use_it():
    grid = read_grid(["algorithm=auto,ga,ipe", "exact_share=0.1,0.2,0.10"])
    assert variants(PROBLEM, grid, 3) == [
        {"algorithm": "auto"},
        {"algorithm": "ga"},
        {"algorithm": "ipe", "exact_share": 0.1},
        {"algorithm": "ipe", "exact_share": 0.2},
    ]


@pytest.mark.parametrize(
    "lines", [["batch=2,4"], [" batch = 2, 4, ", ""], ["batch = [2, 4]"], ["batch=2 4"], ["batch=2", "batch=4"]]
)
def test_values_may_be_listed_as_people_write_them(lines):
    assert variants(PROBLEM, read_grid(lines), 1) == [{"batch": 2}, {"batch": 4}]


@pytest.mark.parametrize(
    ("lines", "seeds", "message"),
    [
        (["batch"], 1, "should read KEY=VALUE"),
        (["batch="], 1, "batch: give at least one value"),
        (["bach=1"], 1, "did you mean 'batch'"),
        (["batch=0"], 1, "batch: should be at least 1"),
        (["algorithm=ga", "mutation=0,01"], 1, "write decimals with a point"),
        (["exact_share=0.1"], 1, "exact_share has no effect on the algorithm 'auto'"),
        (["seed=1,2"], 1, "a study sets it"),
        ([], 0, "at least 1"),
        (["batch=1,2"], 501, "1,002 runs are past the limit of 1,000"),
    ],
)
def test_a_bad_grid_is_refused_with_its_cause(lines, seeds, message):
    with pytest.raises(InputError, match=message):
        variants(PROBLEM, read_grid(lines), seeds)
