import numpy as np
import pytest

from optserver import InputError, Optimizer, Problem

KEYS = {"variables": [{"name": name, "lower": 0, "upper": 2} for name in "xy"], "objectives": [{"name": "f"}]}
LEVELS = [{"name": "coarse", "values": {"cells": 1}, "cost": 0.1}, {"name": "fine", "values": {"cells": 9}}]


@pytest.mark.parametrize("algorithm", ["ga", "lhs"])
@pytest.mark.parametrize("digits", [1, 3])
def test_a_rounded_design_takes_the_place_of_the_one_that_was_asked_for(algorithm, digits):
    optimizer, told = Optimizer(Problem.from_dict(KEYS), algorithm, budget=40, seed=1), []
    while asked := optimizer.ask():
        told += [{name: round(value, digits) for name, value in design.items()} for design in asked]
        for design in reversed(told[-len(asked) :]):
            optimizer.tell(design, design["x"] + design["y"])
    assert len(told) == 40 and [result.design for result in optimizer.results()] == told
    assert not optimizer._search.history.pending.any()


def test_single_precision_changes_no_design_and_another_design_takes_no_place():
    total = {"name": "total", "formula": "x + y", "min": 1, "max": 1, "tolerance": 1e-9}
    optimizer = Optimizer(Problem.from_dict(KEYS | {"constraints": [total]}), "lhs", budget=2, seed=1)
    first, second = optimizer.ask()
    optimizer.tell({name: np.float32(value) for name, value in first.items()}, 1)
    optimizer.tell(near := second | {"x": second["x"] + 1e-3}, 2)
    optimizer.tell(second, 3)
    assert [result.design for result in optimizer.results()] == [first, second, near]


def test_a_rounded_cheap_solve_does_not_pass_for_the_truth():
    optimizer = Optimizer(Problem.from_dict(KEYS | {"fidelities": LEVELS}), seed=1)
    cheap = next(item for item in optimizer.ask() if item["fidelity"] == "coarse")
    with pytest.raises(InputError, match="asked for at the fidelity 'coarse'"):
        optimizer.tell({name: round(cheap[name], 3) for name in "xy"}, 1)


def test_a_rounded_baseline_is_solved_once():
    variables = [KEYS["variables"][0] | {"baseline": 0.7234}, KEYS["variables"][1]]
    optimizer = Optimizer(Problem.from_dict(KEYS | {"variables": variables}), budget=3, seed=1)
    while asked := optimizer.ask(1):
        optimizer.tell({name: round(value, 2) for name, value in asked[0].items()}, 1)
    assert [result.design["x"] for result in optimizer.results()].count(0.72) == 1


def test_a_genetic_algorithm_learns_from_rounded_designs():
    def solve_all(sign):
        optimizer = Optimizer(Problem.from_dict(KEYS), "ga", budget=200, seed=1)
        while asked := optimizer.ask():
            for design in asked:
                optimizer.tell({name: round(value, 3) for name, value in design.items()}, sign * design["x"])
        return np.median([result.design["x"] for result in optimizer.results()[-40:]])

    assert solve_all(1) < 0.4 and solve_all(-1) > 1.6


@pytest.mark.parametrize("noisy", [False, None])
@pytest.mark.parametrize("digits", [1, 7])
def test_a_design_of_the_user_s_own_beside_an_asked_one_is_stored_as_told_and_costs_it_no_result(digits, noisy):
    optimizer = Optimizer(Problem.from_dict(KEYS), "lhs", budget=2, seed=1, noisy=noisy)
    first, second = optimizer.ask()
    told = [{name: round(value, digits) for name, value in first.items()}, second, first]
    for value, design in enumerate(told):
        optimizer.tell(design, value)
    assert [(result.design, result.outputs["f"]) for result in optimizer.results()] == list(
        zip(told, range(3), strict=True)
    )
    assert optimizer._search.history.designs.tolist() == [0, 1, 2]  # none passes for a repeat, which would show noise


def test_a_rounded_baseline_is_solved_once_at_each_fidelity():
    variables = [KEYS["variables"][0] | {"baseline": 0.7234}, KEYS["variables"][1]]
    optimizer = Optimizer(Problem.from_dict(KEYS | {"variables": variables, "fidelities": LEVELS}), budget=4, seed=1)
    while asked := optimizer.ask(1):
        optimizer.tell(asked[0] | {name: round(asked[0][name], 3) for name in "xy"}, asked[0]["x"] + asked[0]["y"])
    at_baseline = [result.fidelity for result in optimizer.results() if result.design == {"x": 0.723, "y": 1}]
    assert at_baseline == ["fine", "coarse"]


@pytest.mark.parametrize("number", [float, np.float32])
def test_a_design_that_comes_back_from_other_units_is_the_one_that_was_asked_for(number):
    optimizer = Optimizer(Problem.from_dict(KEYS), "lhs", budget=20, seed=1)
    asked = optimizer.ask(20)
    told = [{name: float(number(value * 25.4)) / 25.4 for name, value in design.items()} for design in asked]
    for design in told:
        optimizer.tell(design, 1)
    assert told != asked and not optimizer._search.history.pending.any()
    assert [result.design for result in optimizer.results()] == (asked if number is float else told)


@pytest.mark.parametrize("form", [".1f", ".2g"])
@pytest.mark.parametrize("keys", [{"run": {"budget": 16}}, {"run": {"budget": 5}, "fidelities": LEVELS}])
def test_auto_asks_for_no_design_that_rounds_to_an_earlier_one(keys, form):
    optimizer, told = Optimizer(Problem.from_dict(KEYS | keys), seed=1, noisy=False), []
    while asked := optimizer.ask(2):
        for item in asked:
            told.append(item := item | {name: float(format(item[name], form)) for name in "xy"})
            optimizer.tell(item, (item["x"] - 1.313) ** 2 + 3 * (item["y"] - 0.677) ** 2)
    assert len({tuple(item.values()) for item in told}) == len(told) >= 16


def test_a_value_that_is_short_by_chance_does_not_end_the_run():
    variables = [{"name": "x", "lower": 100, "upper": 140, "baseline": 100.02}]
    optimizer = Optimizer(Problem.from_dict(KEYS | {"variables": variables}), budget=4, seed=1)
    while asked := optimizer.ask(1):
        optimizer.tell({"x": round(asked[0]["x"], 1)}, asked[0]["x"])
    assert len(optimizer.results()) == 4


@pytest.mark.parametrize(("upper", "step"), [(10, 0.5), (10, 0.2), (2, 0.1), (2, 0.125), (1000, 50)])
def test_a_design_that_is_rounded_to_a_step_is_the_asked_one_and_is_solved_once(upper, step):
    variables = [{"name": name, "lower": 0, "upper": upper} for name in "xy"]
    optimizer, told = Optimizer(Problem.from_dict(KEYS | {"variables": variables}), budget=16, seed=1, noisy=False), []
    while asked := optimizer.ask(2):
        for design in asked:
            told.append(design := {name: round(value / step) * step for name, value in design.items()})
            optimizer.tell(design, (design["x"] / upper - 0.33) ** 2 + (design["y"] / upper - 0.61) ** 2)
    assert [result.design for result in optimizer.results()] == told
    assert len({tuple(design.values()) for design in told}) == 16 and not optimizer._search.history.pending.any()
