import numpy as np
import pytest

from optserver import InputError, Optimizer, Problem, minimize
from optserver.core.fidelities import match_levels
from optserver.core.search.engine import Search

LEVELS = [{"name": "coarse", "values": {"cells": 80}, "cost": 0.1}, {"name": "fine", "values": {"cells": 320}}]
CASES = [{"name": "cruise", "values": {"mach": 0.8}}, {"name": "climb", "values": {"mach": 0.5}}]


def problem_of(**keys):
    variables = [{"name": name, "lower": 0, "upper": 1} for name in "xy"]
    return Problem.from_dict({"variables": variables, "objectives": [{"name": "f"}], "fidelities": LEVELS} | keys)


def bowl(item):
    """The cheap levels promise too much, and at the wrong place. The truth is 0 at (0.3, 0.6)."""
    error = 320 / item["cells"] - 1
    return {"f": (item["x"] - 0.3) ** 2 + (item["y"] - 0.6) ** 2 - error * (0.1 * item["x"] + 1)}


def count(optimizer, level):
    return sum(result.fidelity == level for result in optimizer.results())


def test_the_best_is_of_the_last_level_and_the_budget_counts_cost():
    found = minimize(bowl, problem_of(), budget=12, seed=1, batch=4)
    [best] = found.front()
    assert (best.fidelity, best.design) == ("fine", pytest.approx({"x": 0.3, "y": 0.6}, abs=0.02))
    assert 11 < count(found, "fine") + 0.1 * count(found, "coarse") <= 12 + 1e-9
    assert found.results()[-1].fidelity == "fine"
    assert found.to_dataframe()["fidelity"].tolist() == [result.fidelity for result in found.results()]


@pytest.mark.parametrize("budget", [1, 2, 3])
def test_the_smallest_budgets_end_with_a_result_that_counts(budget):
    found = minimize(bowl, problem_of(), budget=budget, seed=1)
    assert found.front()[0].fidelity == "fine"
    assert count(found, "fine") + 0.1 * count(found, "coarse") <= budget + 1e-9


def test_the_best_cheap_design_is_confirmed_when_the_time_is_up(monkeypatch):
    optimizer = Optimizer(problem_of(), budget=50, stop_after=60)
    items = optimizer.ask(4)
    monkeypatch.setattr(optimizer, "_started", optimizer._started - 61)
    assert optimizer.ask() == []
    for item in items:
        optimizer.tell(item, bowl(item))
    [last] = optimizer.ask()
    assert last == min(items, key=lambda item: bowl(item)["f"]) | {"fidelity": "fine", "cells": 320}
    assert not optimizer.stop_reason
    optimizer.tell(last, bowl(last))
    assert "time limit" in optimizer.stop_reason


def test_cheap_results_meet_no_stopping_rule():
    found = minimize(bowl, problem_of(), budget=4, seed=1, stop_at_value=-1, stop_when_stalled=5)
    assert (found.stop_reason, count(found, "coarse") > 8) == ("", True)


def test_a_constraint_that_the_cheap_level_understates_holds_in_every_case():
    def solve(item):
        lift = item["x"] + item["mach"] + 0.2 * (item["fidelity"] == "coarse")
        return {"CD": item["x"] + (item["y"] - 0.5) ** 2, "CL": lift}

    keys = {"objectives": [{"name": "f", "formula": "mean(CD)"}], "constraints": [{"name": "CL", "min": 1}]}
    best = minimize(solve, problem_of(cases=CASES, **keys), budget=7, seed=1, batch=4).front()[0]
    assert 0.5 <= best.design["x"] < 0.52


def test_a_front_has_results_of_the_last_level_only():
    def solve(item):
        bias = -0.5 * (item["fidelity"] == "coarse")
        return {"f": item["x"] + bias, "g": (1 - item["x"]) ** 2 + item["y"] + bias}

    front = minimize(solve, problem_of(objectives=[{"name": "f"}, {"name": "g"}]), budget=8, seed=1).front()
    assert len(front) >= 3 and all(each.fidelity == "fine" and each.design["y"] < 0.1 for each in front[1:])


def test_a_curve_is_corrected_point_by_point():
    along = np.linspace(0, 1, 20)

    def solve(item):
        error = 0.3 * np.sin(3 * along) * (item["fidelity"] == "coarse")
        return {"shape": {"x": along, "y": item["x"] * along + item["y"] * along**2 + error}}

    target = {"x": along.tolist(), "y": (0.3 * along + 0.6 * along**2).tolist()}
    problem = problem_of(objectives=[{"name": "f", "curve": "shape", "target": target}])
    best = minimize(solve, problem, budget=6, seed=1, batch=4).front()[0]
    assert best.design == pytest.approx({"x": 0.3, "y": 0.6}, abs=0.02)


def test_three_levels_are_each_used_less_than_the_one_before():
    levels = [LEVELS[0] | {"cost": 0.04}, {"name": "medium", "values": {"cells": 160}, "cost": 0.2}, LEVELS[1]]
    found = minimize(bowl, problem_of(fidelities=levels), budget=7, seed=1)
    assert count(found, "coarse") > count(found, "medium") > count(found, "fine") > 1
    assert found.front()[0].outputs["f"] < 0.01


@pytest.mark.parametrize("coarse", [lambda item: None, lambda item: {"f": np.sin(1e4 * item["x"])}])
def test_a_level_that_fails_or_misleads_is_set_aside(coarse):
    found = minimize(lambda i: bowl(i) if i["cells"] == 320 else coarse(i), problem_of(), budget=22, seed=1, batch=4)
    assert count(found, "coarse") <= 40
    assert found.front()[0].outputs["f"] < 1e-3


def test_a_stalled_search_starts_afresh_all_over_the_cheap_level_and_then_promotes_again():
    problem = problem_of(run={"budget": 30, "seed": 1, "noisy": False})
    search = Search(problem, problem.run)
    while search.history.spent < 12:
        saved, history, search = search.save(), search.history, Search(problem, problem.run)
        search.restore(saved)
        search.history = history
        rows = search.step(4).rows
        history.succeed(rows, ((history.points[rows] - 0.4) ** 2).sum(axis=1, keepdims=True) + 1)
    promoted = np.flatnonzero(history.ok)
    gap = np.diff(promoted).argmax()
    restarted = history.points[promoted[gap] + 1 : promoted[gap + 1]]
    assert gap >= 2 and len(restarted) >= 24
    assert len(np.unique((3 * restarted).astype(int), axis=0)) >= 7


def test_one_pair_of_results_does_not_send_the_search_to_the_worst_corner():
    def solve(item):
        is_coarse = item["fidelity"] == "coarse"
        drag, lift = 1 + item["x"] ** 2 + (item["y"] - 0.3) ** 2, 0.3 + item["x"] + 0.2 * item["y"]
        return {"f": drag * (0.9 if is_coarse else 1), "CL": lift * (1.03 if is_coarse else 1)}

    variables = [{"name": name, "lower": 0, "upper": 1, "baseline": 0.2} for name in "xy"]
    problem = problem_of(variables=variables, constraints=[{"name": "CL", "min": 0.65}])
    for seed in (1, 2):
        optimizer = Optimizer(problem, budget=10, seed=seed, batch=4)
        while count(optimizer, "fine") < 2:
            for item in optimizer.ask():
                optimizer.tell(item, solve(item))
        assert optimizer.front()[0].outputs["f"] < 1.15  # the least is 1.081


def test_a_vast_stand_in_for_a_failure_stops_nothing():
    def solve(item):
        return 1e300 if item["x"] > 0.42 and item["fidelity"] == "fine" else bowl(item)

    assert minimize(solve, problem_of(), budget=12, seed=1).front()[0].outputs["f"] < 0.5


@pytest.mark.parametrize("algorithm", ["ga", "ipe", "lhs"])
def test_other_algorithms_use_the_last_level_and_learn_nothing_from_cheap_results(algorithm):
    optimizer = Optimizer(problem_of(), algorithm, budget=6, seed=1)
    optimizer.tell({"x": 0.5, "y": 0.5, "fidelity": "coarse"}, {"f": -9})
    without = Optimizer(problem_of(fidelities=[]), algorithm, budget=6, seed=1)
    assert optimizer.ask() == [design | {"cells": 320, "fidelity": "fine"} for design in without.ask()]
    assert optimizer.front() == []


def test_a_cost_that_is_left_out_is_measured():
    optimizer = Optimizer(problem_of(fidelities=[{"name": "coarse"}, {"name": "fine"}]), budget=6, batch=2)
    while items := optimizer.ask():
        for item in items:
            optimizer.tell(item, bowl(item | {"cells": 320}), seconds=50 if item["fidelity"] == "fine" else 15)
    assert 5 < count(optimizer, "fine") + 0.3 * count(optimizer, "coarse") <= 6 + 1e-9


def test_an_item_cannot_lose_its_fidelity_on_the_way():
    optimizer = Optimizer(problem_of())
    [item] = optimizer.ask(1)
    with pytest.raises(InputError, match="asked for at the fidelity 'coarse'"):
        optimizer.tell({"x": item["x"], "y": item["y"]}, 1.0)
    with pytest.raises(InputError, match="cells is 320 at the fidelity fine"):
        optimizer.tell(item | {"fidelity": "fine"}, 1.0)


def test_a_restored_search_goes_on_with_the_same_solves():
    problem = problem_of(run={"budget": 6, "seed": 3})
    whole, restored = Search(problem, problem.run), Search(problem, problem.run)
    for _ in range(7):
        saved, history, restored = restored.save(), restored.history, Search(problem, problem.run)
        restored.restore(saved)
        restored.history = history
        for search in (whole, restored):
            rows = search.step(5).rows
            inputs = [problem.list_level_inputs(level) for level in search.history.fidelities[rows]]
            items = [
                problem.design(point) | more for point, more in zip(search.history.points[rows], inputs, strict=True)
            ]
            search.history.succeed(rows, np.array([[bowl(item)["f"]] for item in items]))
    assert whole.history.ok.sum() > 1
    assert restored.history.points.tolist() == whole.history.points.tolist()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"fidelities": LEVELS[:1]}, "at least two"),
        ({"fidelities": [{"name": str(k)} for k in range(6)]}, "limit of 5"),
        ({"fidelities": LEVELS[::-1]}, "costs 1"),
        ({"fidelities": [LEVELS[0] | {"cost": 1}, LEVELS[1]]}, "should be below 1"),
        ({"fidelities": [LEVELS[0], {"name": "fine"}]}, "'cells' is missing"),
        ({"fidelities": [{"name": "a"}, {"name": "b"}], "run": {"seed": 1}}, "a run with a seed needs it"),
        ({"constraints": [{"name": "fidelity", "max": 1}]}, "an output cannot have it"),
        ({"cases": [{"name": "a", "values": {"cells": 1}}]}, "also called 'cells'"),
        ({"objectives": [{"name": "f", "formula": "g / cells"}]}, "differs between the fidelities"),
        ({"solver": {"manual": True}}, "manual run"),
    ],
)
def test_a_mistake_is_named(keys, message):
    with pytest.raises(InputError, match=message):
        problem_of(**keys)


def test_levels_of_two_problems_match_by_their_values():
    alone = problem_of(fidelities=[], solver={"command": "a", "values": {"cells": 80}})
    both = problem_of(solver={"command": "a"})
    by_name = problem_of(fidelities=[{"name": "coarse"}, {"name": "fine"}])
    assert (match_levels(alone, both), match_levels(both, alone)) == ([1], [None, 0])
    assert match_levels(by_name, problem_of(fidelities=[{"name": "fine"}, {"name": "finest"}])) == [1, None]
    assert match_levels(by_name, problem_of(fidelities=[])) == [0, None]
