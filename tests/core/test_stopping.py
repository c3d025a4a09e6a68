import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optserver import Optimizer, minimize
from optserver.core.history import History
from optserver.core.run_rules import End, Ending, Propose, RunState, Wait, choose_action
from optserver.core.space import Space
from optserver.core.stopping.stall import Stall, measure_stall
from tests.core.small_problems import problem_of, quickly, reals


def run(problem, outputs, **settings):
    answers = iter(outputs)
    return minimize(lambda design: next(answers), problem, algorithm="ga", seed=0, **settings)


def history_with(problem, values, pending=0):
    history = History(problem, Space(problem))
    rows = history.add(np.linspace(0, 1, len(values) + pending)[:, None])
    history.succeed(rows[: len(values)], np.reshape(values, (len(values), len(problem.output_names))).astype(float))
    return history


@pytest.mark.parametrize(("goal", "values"), [("minimize", [9, 6, 5, 0]), ("maximize", [0, 4, 5, 9])])
def test_a_run_stops_at_the_first_value_that_is_good_enough(goal, values):
    optimizer = run(problem_of(reals(2), [{"name": "f", "goal": goal}]), [{"f": f} for f in values], stop_at_value=5)
    assert (len(optimizer.results()), optimizer.stop_reason, optimizer.ask()) == (3, "f reached 5", [])


def test_an_infeasible_design_is_never_good_enough():
    problem = problem_of(reals(2), constraints=[{"name": "g", "max": 0}])
    assert len(run(problem, [{"f": 0, "g": 1}, {"f": 1, "g": 0}], stop_at_value=5).results()) == 2


def test_ties_and_failures_count_towards_a_stall():
    outputs = [{"f": 2, "g": 2}, None, {"f": 1, "g": 3}, {"f": 1, "g": 3}, None, {"f": 4, "g": 4}, {"f": 0, "g": 0}]
    assert len(run(problem_of(reals(2), "fg"), outputs, stop_when_stalled=3).results()) == 6


def test_getting_nearer_to_feasible_is_no_stall():
    problem = problem_of(reals(2), constraints=[{"name": "g", "max": 0}])
    assert len(run(problem, [{"f": 0, "g": g} for g in (5, 4, 3, 2, 3, 3, 1)], stop_when_stalled=2).results()) == 6


def test_earlier_results_are_no_stall():
    optimizer = Optimizer(problem_of(reals(1)), "ga", stop_when_stalled=5, population=6, seed=0)
    for k in range(20):
        optimizer.tell({"x0": k / 20}, {"f": k})
    optimizer.tell(optimizer.ask(1)[0], {"f": 50})
    assert optimizer.stop_reason == ""


def test_the_time_limit():
    problem = problem_of(reals(1), run={"stop_after": 60})
    actions = [choose_action(RunState(problem, history_with(problem, []), seconds, 4, True)) for seconds in (59, 60)]
    assert actions == [Propose(4), End(Ending.STOPPING_RULE, "the time limit of 60 s was reached")]
    assert len(run(problem, [{"f": 0}] * 400, stop_after=1e-9).results()) <= 1


@pytest.mark.parametrize(
    ("values", "tolerance", "since"),
    [
        ([10, 5, 4.999, 4.998, 4.997], 0.001, 2),
        ([10, 5, 4.999, 4.998, 4.997], 0, 5),
        ([10, 5, 4.997, 4.994, 4.991], 0.001, 4),  # small gains add up
        ([1e9, 1, 0.9, 0.8], 0.001, 4),  # a bad start does not make every later gain look small
        ([1000.5, 1000.3, 1000.1], 0.001, 3),  # nor does a large offset
    ],
)
def test_a_gain_within_the_tolerance_is_none(values, tolerance, since):
    assert measure_stall(history_with(problem_of(reals(1)), values), tolerance) == Stall(since, len(values) - since)


def test_a_front_that_only_thickens_within_the_tolerance_has_stalled():
    history = history_with(problem_of(reals(1), "fg"), [[0, 1], [1, 0], [0.5, 0.5], [0.4999, 0.5001], [1.2, -1e-4]])
    assert [measure_stall(history, tolerance).since for tolerance in (0.001, 0)] == [3, 5]


@quickly
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=30))
def test_without_a_tolerance_the_last_gain_is_the_last_result_that_no_earlier_one_matches(values):
    gains = [k for k, (f, g) in enumerate(values, 1) if not any(a <= f and b <= g for a, b in values[: k - 1])]
    assert measure_stall(history_with(problem_of(reals(1), "fg"), values), 0).since == gains[-1]


def test_a_run_that_goes_by_generations_judges_results_only_once_theirs_is_whole():
    problem = problem_of(reals(1), run={"stop_at_value": 5})
    history = history_with(problem, [1], pending=1)
    steady, by_generations = (choose_action(RunState(problem, history, 0, 4, is_steady)) for is_steady in (True, False))
    assert (steady, by_generations) == (End(Ending.STOPPING_RULE, "f reached 5"), Wait())


def test_a_stall_begins_when_a_slow_gain_arrives():
    optimizer = Optimizer(problem_of(reals(1)), "lhs", stop_when_stalled=3)
    slow = optimizer.ask(1)[0]
    for value in (9, 8, 7, 6):
        optimizer.tell(optimizer.ask(1)[0], value)
    optimizer.tell(slow, 0)
    for _ in range(3):
        assert not optimizer.stop_reason
        optimizer.tell(optimizer.ask(1)[0], 5)
    assert optimizer.stop_reason == "nothing improved in 3 evaluations after evaluation 1"
