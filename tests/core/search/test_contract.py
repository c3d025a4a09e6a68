"""What the engine relies on in every algorithm."""

import math

import numpy as np
import pytest

from optserver import Optimizer, Problem
from optserver.core import gate
from optserver.core.search.engine import Search
from optserver.core.settings import RunSettings

pytestmark = pytest.mark.parametrize("algorithm", ["auto", "ipe", "ga"])

MIXED = [
    {"name": "x", "lower": -1, "upper": 2},
    {"name": "rate", "lower": 1e-4, "upper": 10, "log": True},
    {"name": "ribs", "type": "integer", "lower": 1, "upper": 9},
    {"name": "gauge", "lower": 0.5, "upper": 2, "step": 0.1},
    {"name": "alloy", "type": "choice", "choices": ["steel", "ti", "al"]},
    {"name": "fixed", "lower": 3, "upper": 3},
]


def mixed_problem(objectives):
    return Problem.from_dict(
        {
            "variables": MIXED,
            "objectives": [{"name": "cost"}, {"name": "life", "goal": "maximize"}][:objectives],
            "constraints": [{"name": "mass", "max": 6}],
        }
    )


def solve(design):
    if design["x"] > 1.6:
        return None
    cost = (design["x"] - 0.5) ** 2 + (math.log10(design["rate"]) + 2) ** 2 + (design["alloy"] != "ti")
    return {"cost": cost + 3 / design["ribs"], "life": design["x"], "mass": design["ribs"] * design["gauge"]}


def settings(algorithm, budget):
    return RunSettings.from_dict({"algorithm": algorithm, "budget": budget, "seed": 3, "population": 12})


def answer(search, rows):
    for row in rows:
        design = search.problem.design(search.history.points[row])
        search.history.record(row, gate.judge(search.problem, solve(design)))


@pytest.mark.parametrize("objectives", [1, 2])
def test_a_run_spends_its_budget_on_distinct_valid_designs(algorithm, objectives):
    optimizer = Optimizer(mixed_problem(objectives), algorithm, budget=45, seed=1, population=12)
    asked = []
    while designs := optimizer.ask():
        asked += designs
        for design in designs:
            optimizer.tell(design, solve(design))
    repeats = len(asked) - len({tuple(design.values()) for design in asked})
    assert len(asked) == 45 and repeats <= (2 if algorithm == "auto" else 0)  # auto may test for noise
    for design in asked:
        assert -1 <= design["x"] <= 2 and 1e-4 <= design["rate"] <= 10 and design["fixed"] == 3
        assert design["ribs"] in range(1, 10) and design["gauge"] in [k / 10 for k in range(5, 21)]
    assert all(result.outputs["mass"] <= 6 for result in optimizer.front())


@pytest.mark.parametrize("objectives", [1, 2])
def test_a_run_restored_at_every_step_proposes_the_same_designs(algorithm, objectives):
    def run(restoring):
        search, late = Search(mixed_problem(objectives), settings(algorithm, 50)), []
        while len(rows := search.step(5).rows):
            answer(search, [*late, *rows[:-1]])
            late = rows[-1:]
            if restoring:
                saved, history = search.save(), search.history
                search = Search(search.problem, search.settings)
                search.history = history
                search.restore(saved)
        return search.history.points

    assert np.array_equal(run(restoring=False), run(restoring=True))


def test_a_finite_space_is_used_up_and_the_run_ends(algorithm):
    problem = Problem.from_dict({"variables": MIXED[2:5:2], "objectives": [{"name": "f"}]})
    optimizer = Optimizer(problem, algorithm, budget=100, seed=1, population=12)
    while designs := optimizer.ask():
        for design in designs:
            optimizer.tell(design, {"f": design["ribs"] + len(design["alloy"])})
    assert len(optimizer.results()) == 9 * 3


@pytest.mark.parametrize("objectives", [1, 2])
@pytest.mark.parametrize(
    "output",
    [lambda x: None, lambda x: 7.0, lambda x: 1.7e308 * math.sin(40 * x), lambda x: 1e-310 * x],
    ids=["failing", "constant", "huge", "tiny"],
)
def test_useless_results_do_not_end_a_run(algorithm, objectives, output):
    optimizer = Optimizer(mixed_problem(objectives), algorithm, budget=36, seed=1, population=12)
    while designs := optimizer.ask():
        for design in designs:
            optimizer.tell(design, dict.fromkeys(["cost", "life", "mass"], output(design["x"])))
    assert len(optimizer.results()) == 36
