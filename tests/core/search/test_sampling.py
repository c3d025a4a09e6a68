import numpy as np
import pytest

from optserver.core.history import History
from optserver.core.search.sampling import latin_hypercube, unseen
from optserver.core.space import Space
from tests.core.small_problems import problem_of


def test_a_latin_hypercube_has_one_design_in_each_slice():
    slices = np.floor(latin_hypercube(7, 3, np.random.default_rng(0)) * 7)
    assert np.sort(slices, axis=0).T.tolist() == [list(range(7))] * 3


@pytest.mark.parametrize("log", [False, True])
def test_the_last_unseen_designs_of_a_large_space_are_found(log):
    problem = problem_of([{"name": "n", "type": "integer", "lower": 1, "upper": 20_000, "log": log}])
    space = Space(problem)
    history = History(problem, space)
    history.add(np.setdiff1d(np.arange(1.0, 20_001), [17, 9_000, 19_999])[:, None], cost=0)
    found = unseen(space, history, 5, np.random.default_rng(0), taken=space.to_unit(np.array([[17.0]])))
    assert sorted(space.to_points(found)[:, 0]) == [9_000, 19_999]
