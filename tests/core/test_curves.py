import numpy as np
import pytest

from optserver.core import gate
from optserver.core.curves import Curve, residual
from optserver.core.problem import Problem


def curve(x, y):
    return Curve.from_dict({"x": x, "y": y})


def airfoil(points, nose_twice=False):
    """From the trailing edge round the nose and back: y = 1 + x above, and 1 - 3x below."""
    x = np.linspace(0, 1, points)
    below = x if nose_twice else x[1:]
    return curve(np.r_[x[::-1], below], np.r_[1 + x[::-1], 1 - 3 * below])


@pytest.mark.parametrize("ours", [False, True])
@pytest.mark.parametrize("theirs", [False, True])
def test_each_side_of_an_airfoil_is_interpolated_by_itself(ours, theirs):
    assert residual(airfoil(8, ours), airfoil(13, theirs)) == pytest.approx(0, abs=1e-12)


def test_a_curve_may_run_against_its_target():
    assert residual(curve([2, 0], [4, 0]), curve([0.5, 1.5], [0, 0])).tolist() == [1, 3]


def test_a_curve_that_stops_short_is_not_extrapolated():
    with pytest.raises(ValueError, match="does not cover"):
        residual(curve([0, 0.5], [0, 0]), curve([0, 0.3, 1], [0, 0, 0]))


def test_a_sweep_by_decades_must_cover_its_targets_decades():
    target = curve([10, 1e3, 1e6], [0, 0, 0])
    assert residual(curve(np.geomspace(11, 1e6, 51), [1] * 51), target).tolist() == [1, 1, 1]
    assert residual(curve(np.linspace(1e4, 1e6, 100), [1] * 100), target).tolist() == [1, 1, 1]
    with pytest.raises(ValueError, match="does not cover"):
        residual(curve(np.geomspace(1e4, 1e6, 21), [1] * 21), target)


def test_one_side_is_not_compared_with_two():
    with pytest.raises(ValueError, match="1 monotonic branches and its target's 2"):
        residual(curve([0, 1], [0, 0]), airfoil(5))


def test_pressures_that_start_on_the_lower_side_are_turned_by_their_shape_or_refused():
    target, returned = airfoil(9), airfoil(13).reverse()
    objective = {"name": "misfit", "curve": "cp", "target": target.to_dict()}
    problem = Problem.from_dict({"variables": [{"name": "a", "lower": 0, "upper": 1}], "objectives": [objective]})
    shape = {"x": [1, 0.5, 0, 0.5, 1], "y": [0, -0.1, 0, 0.1, 0]}
    assert gate.judge(problem, {"cp": returned.to_dict(), "shape": shape}).values == pytest.approx([0])
    assert gate.judge(problem, {"cp": returned.reverse().to_dict()}).values == pytest.approx([0])
    assert "sides swapped" in gate.judge(problem, {"cp": returned.to_dict()}).reason
