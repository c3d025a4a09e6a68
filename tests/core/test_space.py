import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from optserver.core.errors import InputError
from optserver.core.space import Space
from tests.core.small_problems import problem_of, quickly, reals

pytestmark = pytest.mark.filterwarnings("error")
LINE = np.linspace(0, 1, 2001)[:, None]
HUGE = np.finfo(float).max
finite = st.floats(allow_nan=False, allow_infinity=False)


def space_of(**keys):
    return Space(problem_of([{"name": "x", **keys}]))


@quickly
@given(finite, finite, st.booleans())
@example(-HUGE, HUGE, False)
@example(5e-324, HUGE, True)
@example(0.0, 5e-324, False)
@example(1e-300, 2e-300, False)
def test_bounds_of_any_magnitude_are_reached_and_never_passed(a, b, log):
    lower, upper = sorted((a, b))
    space = space_of(lower=lower, upper=upper, log=log and lower > 0)
    points = space.to_points(LINE[:, : space.dim])
    for reached, bound in zip(points[[0, -1], 0], (lower, upper), strict=True):
        assert reached == (bound if len(repr(bound)) <= 16 else pytest.approx(bound, rel=1e-8, abs=0))
    assert ((lower <= points) & (points <= upper)).all()
    assert space.allows(points).all()
    assert (space.canonical(points) == points).all()
    assert space.can_place(points).all()
    unit = space.to_unit(points)
    assert ((unit > -1e-9) & (unit < 1 + 1e-9)).all()


@pytest.mark.parametrize(
    ("keys", "values"),
    [
        ({"lower": 0.1, "upper": 0.55, "step": 0.1}, [0.1, 0.2, 0.3, 0.4, 0.5]),
        ({"lower": 1e-30, "upper": 3e-30, "step": 1e-30}, [1e-30, 2e-30, 3e-30]),
        ({"lower": 1e30, "upper": 3e30, "step": 1e30}, [1e30, 2e30, 3e30]),
        ({"lower": 0, "upper": 1.5e308, "step": 0.75e308}, [0, 0.75e308, 1.5e308]),
        ({"lower": -0.5, "upper": 0.5, "step": 0.5}, [-0.5, 0, 0.5]),
        ({"type": "integer", "lower": -3, "upper": 4, "step": 3}, [-3, 0, 3]),
        ({"type": "integer", "lower": 1, "upper": 6, "log": True}, [1, 2, 3, 4, 5, 6]),
        ({"type": "integer", "lower": 2**50, "upper": 2**50 + 2}, [2**50, 2**50 + 1, 2**50 + 2]),
    ],
)
def test_a_stepped_variable_takes_the_values_that_the_user_would_write(keys, values):
    space = space_of(**keys)
    assert np.unique(space.to_points(LINE)).tolist() == values
    assert space.levels.tolist() == [len(values)]
    assert space.to_points(space.at_levels(np.arange(len(values))[:, None]))[:, 0].tolist() == values


def test_each_integer_has_an_equal_share_of_its_axis():
    counts = np.unique(space_of(type="integer", lower=1, upper=4).to_points(LINE), return_counts=True)[1]
    assert counts == pytest.approx([500] * 4, abs=2)


def test_the_middle_of_a_log_axis_is_the_geometric_mean():
    assert space_of(lower=1e-8, upper=1e-2, log=True).midpoint() == pytest.approx([1e-5])


def test_a_fixed_variable_is_no_axis_and_keeps_its_value():
    space = Space(problem_of([{"name": "fixed", "lower": 0.7, "upper": 0.7}, *reals(1, 2, 4)]))
    assert space.to_points(np.array([[0.5]])).tolist() == [[0.7, 3.0]]
    assert space.can_place(np.array([[0.7, 9.0], [0.8, 3.0]])).tolist() == [True, False]


def test_any_two_choices_are_equally_far_apart():
    space = space_of(type="choice", choices=["a", "b", "c", "d"])
    columns = space.features(space.to_unit(np.arange(4.0)[:, None]))[0]
    assert np.linalg.norm(columns[:, None] - columns, axis=2) == pytest.approx(1 - np.eye(4))


@pytest.mark.parametrize(
    "keys",
    [
        {"lower": 1e-5, "upper": 9e-5},
        {"lower": -np.pi, "upper": np.pi},
        {"lower": -1e-3 / 3, "upper": 1e-3 / 7},
        {"lower": 1e-200, "upper": 1e12, "log": True},
        {"lower": 300, "upper": 300.001},
        {"lower": -3e22, "upper": -1e17},
        {"lower": 0, "upper": 1e-5, "step": 1e-5 / 7},
    ],
)
def test_a_proposed_value_fits_a_field_of_16_characters(keys):
    space = space_of(**keys)
    points = space.to_points(np.vstack([LINE, np.random.default_rng(0).random((2000, 1))]))
    assert max(len(repr(value)) for value in points[:, 0].tolist()) <= 16
    assert len(np.unique(points[: len(LINE)])) == (space.levels[0] or len(LINE))
    assert space.allows(points).all()
    assert (space.to_points(space.to_unit(points)) == points).all()


def test_a_range_too_narrow_for_short_numbers_keeps_its_digits():
    assert len(np.unique(space_of(lower=1e-5, upper=1.00000001e-5).to_points(LINE))) == len(LINE)


@pytest.mark.parametrize(
    ("keys", "given", "meant"),
    [
        ({"step": 0.1}, 0.1 + 0.2, 0.3),
        ({"step": 0.1}, float(np.float32(0.7)), 0.7),
        ({"step": 0.1}, 0.3 - 0.1 - 0.2, 0),
        ({}, 1 + 2e-16 * 2, 1),
        ({}, sum([0.1] * 9) + 0.1, 1),
        ({}, -1e-17, 0),
        ({}, 0.9999999, 0.9999999),
        ({"lower": 0.3, "upper": 0.3}, 0.1 + 0.2, 0.3),
        ({"step": 0.1, "baseline": 0.25}, 0.25, 0.25),
    ],
)
def test_a_value_that_differs_only_by_rounding_is_the_step_or_the_bound(keys, given, meant):
    assert space_of(**{"lower": 0, "upper": 1} | keys).allowed_point({"x": given}).tolist() == [meant]


@pytest.mark.parametrize(
    ("keys", "given", "cause"),
    [
        ({"step": 0.1}, 0.25, "x is 0.25, between its steps of 0.1 from 0"),
        ({"step": 0.3}, 1, "between its steps"),
        ({"type": "integer", "upper": 8, "step": 2}, 3, "between its steps"),
        ({"type": "integer", "upper": 10**9}, 10**9 + 1, "outside its bounds of 0 to 1000000000"),
        ({}, 1.00001, "x is 1.00001, outside its bounds of 0 to 1"),
    ],
)
def test_a_design_off_its_steps_or_bounds_is_kept_as_it_is_but_not_allowed(keys, given, cause):
    space = space_of(**{"lower": 0, "upper": 1} | keys)
    assert space.point({"x": given}).tolist() == [given]
    with pytest.raises(InputError, match=cause) as caught:
        space.allowed_point({"x": given})
    assert caught.value.mistakes[0].place == ("design", "x")
