import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from optserver.core.gate import Verdict
from optserver.core.history import History
from optserver.core.space import Space
from tests.core.small_problems import problem_of, quickly, reals


def history_of(problem):
    return History(problem, Space(problem))


@quickly
@given(st.integers(0, 2**32), st.integers(1, 4), st.integers(1, 5))
def test_the_front_is_what_nothing_dominates_in_whatever_order_results_come(seed, count, batches):
    rng = np.random.default_rng(seed)
    history = history_of(problem_of(reals(1), "abcd"[:count], constraints=[{"name": "g", "max": 4}]))
    points, values = rng.uniform(0, 1.2, (90, 1)), rng.integers(6, size=(90, count + 1)).astype(float)
    for rows in np.array_split(rng.permutation(history.add(points)), batches):
        history.succeed(rows, values[rows])
        history.front()
    eligible = {row: values[row, :count] for row in range(90) if points[row, 0] <= 1 and values[row, -1] <= 4}
    expected = [
        row for row, a in eligible.items() if not any((b <= a).all() and (b < a).any() for b in eligible.values())
    ]
    assert history.front().tolist() == (expected[:1] if count == 1 else expected)


def test_the_first_result_of_a_row_stands():
    history = history_of(problem_of(reals(1), [{"name": "f", "curve": "c", "target": [0]}]))
    history.add(np.array([[0.5]]))
    for verdict in (Verdict(np.array([4.0]), {0: np.array([2.0])}), Verdict(np.ones(1), {0: np.ones(1)}), Verdict()):
        history.record(0, verdict)
    assert (history.objectives.tolist(), history.residuals[0][0].tolist(), history.ok.tolist()) == ([[4]], [2], [True])


def test_a_curve_may_follow_its_value():
    history = history_of(problem_of(reals(1), [{"name": "f", "curve": "c", "target": [0]}]))
    history.succeed(history.add(np.array([[0.5]])), np.array([[4.0]]))
    history.record(0, Verdict(np.array([4.0]), {0: np.array([2.0])}))
    assert history.residuals[0][0].tolist() == [2]


def test_no_curve_leads_the_search_to_a_target_that_a_stored_run_is_to_leave():
    away, near = ({"name": goal, "goal": goal, "curve": "c", "target": [0]} for goal in ("maximize", "minimize"))
    history = history_of(problem_of(reals(1), [away, near]))
    history.add(np.array([[0.5]]))
    history.record(0, Verdict(np.array([4.0, 4.0]), {0: np.array([2.0]), 1: np.array([2.0])}))
    assert (history.objectives.tolist(), list(history.residuals)) == ([[-4, 4]], [1])
    assert history.residuals[1][0].tolist() == [2]


def test_a_result_with_no_place_in_the_space_teaches_nothing():
    history = history_of(problem_of([{"name": "x", "lower": 1, "upper": 9, "log": True}]))
    history.succeed(history.add(np.array([[-1.0], [27.0]]), cost=0), np.zeros((2, 1)))
    assert history.ok.tolist() == [False, True]
    assert history.front().size == 0


def test_a_design_may_have_several_results_each_with_its_own_cost():
    history = history_of(problem_of(reals(1)))
    history.add(np.array([[0.5], [0.25]]), cost=np.array([0.0, 1.0]))
    history.add(np.array([[0.5], [0.5]]), cost=np.array([1.0, 0.25]), fidelity=np.array([0, 1]))
    history.succeed(np.arange(4), np.array([[3.0], [4.0], [2.0], [1.0]]))
    assert (history.designs.tolist(), history.find_repeats(2).tolist()) == (
        [0, 1, 0, 3],
        [0, 2],
    )  # another fidelity is no repeat
    assert (history.spent, history.front().tolist()) == (2.25, [2])
