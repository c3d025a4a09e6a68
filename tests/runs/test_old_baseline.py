"""Release 0.1.0 stored the middle of a baseline's other variables with every digit."""

import numpy as np
import pytest

from optserver.findings.details import find_compared_baseline
from optserver.runs import lifecycle, results, steering
from optserver.runs.models.evaluation import pack
from optserver.web.live.messages import evaluations_of
from tests.making import drive

SCRIPT = {"solver": {"command": "solve"}}

OLD_MIDDLES = [
    ({"lower": 0.1, "upper": 0.7}, 0.39999999999999997),
    ({"lower": 1e-4, "upper": 0.1, "log": True}, 0.003162277660168382),
    ({"lower": 0, "upper": 1, "step": 1 / 3}, 0.6666666666666666),
]


@pytest.mark.parametrize(("keys", "middle"), OLD_MIDDLES)
def test_an_old_baseline_stays_on_the_front_and_is_not_solved_again(make_project, keys, middle):
    variables = [{"name": "a", "lower": 0, "upper": 1, "step": 0.1, "baseline": 0.33}, {"name": "x", **keys}]
    run = lifecycle.start(make_project(variables=variables, **SCRIPT), None, {"budget": 4, "seed": 1})
    steering.add_earlier(run, [steering.EarlierResult({"a": 0.33, "x": middle}, {"f": 0})])
    run.evaluations.update(point=pack(np.array([0.33, middle])))
    found = results.load(drive(run, lambda design: {"f": 1}))
    assert found.points[:, 0].tolist().count(0.33) == 1
    assert found.numbers[found.front].tolist() == [1]
    assert evaluations_of(found)["baseline"].tolist() == [1]
    assert find_compared_baseline(run).number == 1
