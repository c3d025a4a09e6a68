"""The rule of pruning, on curves whose ends are known."""

import numpy as np
import pytest

from optserver import Problem
from optserver.core.checkpoints import ProgressTable, describe_progress
from optserver.core.pruning import FinishedSolve, Pruner

STEPS = np.arange(1.0, 101)
POINT = np.zeros(1)
VARIABLES = [{"name": "x", "lower": 0, "upper": 1}]


def settle(final, rate=8):
    return final + 5 * np.exp(-STEPS / rate)


def as_tables(curve, rows=100, first=0):
    return {"": ProgressTable(first + STEPS[:rows], {"f": curve[:rows]}, rows)}


def build_pruner(curves, goal="minimize", first=0):
    problem = Problem.from_dict({"variables": VARIABLES, "objectives": [{"name": "f", "goal": goal}]})
    finished = [FinishedSolve(POINT, as_tables(curve, first=first), curve[-1:]) for curve in curves]
    return Pruner(problem, finished, np.array([solve.values for solve in finished]) * problem.signs)


@pytest.mark.parametrize(("goal", "bad", "good", "first"), [("minimize", 3, -3, 0), ("maximize", -3, 3, 5000)])
def test_a_solve_that_heads_for_a_bad_value_is_pruned_early(goal, bad, good, first):
    pruner = build_pruner([settle(final, 8 + k % 2) for k, final in enumerate(np.linspace(-2, 2, 8))], goal, first)
    for judge in (pruner.judge_now, pruner.judge_repeatably):
        pruning = judge(POINT, as_tables(settle(bad), 30, first))
        assert pruning.share <= 0.3 and pruning.extrapolated == pytest.approx([bad], abs=0.5)
        assert all(judge(POINT, as_tables(settle(good), rows, first)) is None for rows in (1, 20, 50, 100))


def test_neither_a_spike_nor_a_gap_nor_one_wrong_result_prunes_a_good_solve():
    curves = [settle(final, 8 + k % 2) for k, final in enumerate(np.linspace(1, 2, 8))]
    for middle in (10.0, np.nan):
        odd = np.where((STEPS > 42) & (STEPS < 55), middle, settle(0.9))
        assert build_pruner(curves).judge_repeatably(POINT, as_tables(odd)) is None
    assert build_pruner([*curves, settle(0.01)]).judge_repeatably(POINT, as_tables(settle(0.9))) is None


def test_a_check_names_what_pruning_would_miss():
    keys = {"objectives": [{"name": "twice", "formula": "2 * f"}], "constraints": [{"name": "g", "max": 1}]}
    problem = Problem.from_dict({"variables": VARIABLES, "run": {"prune": True}} | keys)
    assert "no progress in progress.jsonl" in describe_progress(problem, POINT, {})
    assert "step 100: f.\nNote: pruning cannot judge by g," in describe_progress(problem, POINT, as_tables(settle(1)))


def test_progress_that_says_nothing_of_the_end_seldom_prunes_a_better_solve():
    rng = np.random.default_rng(0)
    pruned = 0
    for _ in range(20):
        curves = sorted(rng.normal(size=(13, 100)), key=lambda curve: curve[-1])
        pruned += build_pruner(curves[1:]).judge_repeatably(POINT, as_tables(curves[0])) is not None
    assert pruned == 0


def test_a_solve_that_heads_for_the_value_that_a_formula_wants_is_not_pruned():
    """On their way, the solves that end below 2 look like the best."""
    problem = Problem.from_dict({"variables": VARIABLES, "objectives": [{"name": "miss", "formula": "(f - 2) ** 2"}]})
    finals = [0, 0.2, 0.4, 0.6, 0.8, 1]
    finished = [FinishedSolve(POINT, as_tables(settle(f)), np.array([(f - 2) ** 2]), {"f": f}) for f in finals]
    pruner = Pruner(problem, finished, np.array([solve.values for solve in finished]))
    assert pruner.judge_repeatably(POINT, as_tables(settle(2))) is None
    assert pruner.judge_repeatably(POINT, as_tables(settle(5))).share <= 0.3
