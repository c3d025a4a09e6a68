"""The design that a run stores is the one that the solver reads from its deck."""

import numpy as np
import pytest

from optserver import InputError, Optimizer, minimize
from optserver.coordinator.file_runs import ProblemFile
from optserver.core.history import History
from optserver.core.problem import Problem
from optserver.core.space import Space
from optserver.findings.solved_parts import solve_parts
from optserver.formats.design_table import read_designs
from optserver.formats.template_review import TemplateReview
from optserver.formats.template_rounding import round_to_formats
from optserver.runs import lifecycle, projects, results, steering
from optserver.runs.models import Run
from optserver.runs.steering import EarlierResult
from optserver.storage import files
from optserver_worker.protocols.templates import fill

KEYS = {
    "variables": [
        {"name": "x", "lower": -1.0004, "upper": 2.9996, "baseline": 0.123456789},
        {"name": "y", "lower": 0, "upper": 1},
        {"name": "k", "lower": 1e-30, "upper": 10, "log": True},
        {"name": "ply", "lower": 0.5, "upper": 100.5, "step": 0.25},
        {"name": "alloy", "type": "choice", "choices": ["al", "steel"]},
    ],
    "objectives": [{"name": "f"}],
    "solver": {"command": "solve", "values": {"mach": 0.85}},
}


def rounded(template, **keys):
    problem = Problem.from_dict(KEYS | keys)
    return round_to_formats(problem, TemplateReview(problem, {"deck": template.encode()}).list_formatted_fields())


@pytest.mark.parametrize(
    "fields",
    [
        "x:.2f",
        "x:.3e",
        "x:.2f x:.1e",
        "2*x:8.3f",
        "x/2:.3f",
        "1000*y:.1f",
        "x+y:.2f",
        "2*k:.6e",
        "k:.3g",
        "y:f",
        "y:.4",
    ],
)
def test_every_design_that_may_be_solved_is_written_exactly(fields):
    template = " ".join(f"{{{field}}}" for field in fields.split())
    problem = Problem.from_dict(rounded(template).to_dict())
    space, by_hand = Space(problem), {"x": 2.99959, "y": 1 / 3, "k": 2 / 3, "ply": 1, "alloy": "al"}
    unit = np.vstack([np.random.default_rng(1).random((30, 5)), np.zeros(5), np.ones(5)])
    table = f"{','.join(by_hand)}\n{','.join(map(str, by_hand.values()))}".encode()
    points = np.vstack(
        [space.to_points(unit), space.baseline(), space.allowed_point(by_hand), read_designs(table, problem, {})]
    )
    assert space.allows(points).all()
    for design in map(problem.design, points):
        exact = [eval(field.partition(":")[0], {}, design) for field in fields.split()]
        assert list(map(float, fill(template.encode(), design).split())) == pytest.approx(exact, rel=1e-13, abs=1e-45)


@pytest.mark.parametrize(
    ("field", "cause"),
    [
        ("{k:.6f}", "too coarse for k"),
        ("{ply:.1f}", r"writes \d+\.[27]5 as"),
        ("{mach:.1f}", "writes 0.85 as 0.8"),
        ("{alloy:.3s}", "writes steel as ste"),
        ("{y/3:.2f}", "or round in the formula"),
        ("{k/3:.9f}", "so another design would be solved"),
    ],
)
def test_a_format_that_no_rounding_makes_exact_is_refused(field, cause):
    with pytest.raises(InputError, match=f"in deck, line 1 .*{cause}"):
        rounded(field)


def test_formats_that_lose_nothing_that_matters_leave_the_problem_alone():
    template = "{x:22} {ply:6.2f} {mach:.2f} {alloy:8s} {x*cos(y):9.5f} {round(ply/3):4d} {2*pi*mach:.6e}"
    assert rounded(template) == Problem.from_dict(KEYS)


@pytest.mark.parametrize("form", [".2f", ".6e"])
def test_rounded_shares_still_sum_to_one(form):
    shares = [{"name": name, "lower": 0, "upper": 1} for name in "abc"]
    total = {"name": "total", "formula": "a + b + c", "min": 1, "max": 1}
    problem = rounded("".join(f"{{{name}:{form}}}" for name in "abc"), variables=shares, constraints=[total])
    solved = minimize(lambda design: design["a"], problem, algorithm="ga", budget=30, seed=1).results()
    assert len(solved) == 30
    for values in (result.design.values() for result in solved):
        assert abs(sum(values) - 1) <= 1e-6 and all(float(format(value, form)) == value for value in values)


def test_a_run_solves_nothing_that_its_template_would_round(make_project):
    keys = KEYS | {"variables": KEYS["variables"][:1], "solver": {"command": "solve", "templates": ["deck"]}}
    project = make_project(**keys)
    run = lifecycle.start(projects.change_files(project, {"deck": files.store([b"{x:.2f}"])}, None), None)
    steering.add_earlier(run, [EarlierResult({"x": x / 7}, {"f": x}) for x in range(7)])
    steering.add_earlier(run, [EarlierResult({"x": 1.234}, None, "crashed")])
    assert steering.retry_failures(run) == 0
    with pytest.raises(InputError, match="more digits than the templates write"):
        steering.retry_failures(run, [8])
    steering.add_design(run, {"x": 1.234})
    assert results.load(run).points[-3:, 0].tolist() == [6 / 7, 1.234, 1.23]
    with pytest.raises(InputError, match="too few digits to show its scatter"):
        solve_parts(run, {"x": 0.5}, {"x": 0.005}, 40, None)
    parts = results.load(solve_parts(run, {"x": 0.5}, {"x": 0.03}, 40, None)).points[:, 0]
    assert len(parts) == 40 and (parts == parts.round(2)).all() and parts.std() == pytest.approx(0.03, rel=0.15)


def test_an_earlier_result_with_more_digits_is_no_repeat_of_the_rounded_design():
    problem = rounded("{y:.1f}", variables=KEYS["variables"][1:2])
    history = History(problem, Space(problem))
    assert [history.add(np.array([[y]]))[0] for y in (0.14, 0.1)] == history.designs.tolist()


def test_a_run_that_was_stored_without_roundings_goes_on_as_it_began(db, tmp_path):
    (tmp_path / "deck").write_text('x = {x}\nprint(f"{x:.2f}")')
    (path := tmp_path / "problem.toml").write_text(
        'variables = [{name = "x", lower = 0, upper = 1}]\nobjectives = [{name = "f"}]\n'
        'solver = {command = "solve", templates = ["deck"]}'
    )
    then, today = ProblemFile(path, {}), ProblemFile(path, {"budget": 500})
    then.problem = round_to_formats(then.problem, {})
    stored = then.new_run()
    assert today.problem.variables[0].rounding and today.last_run() == stored
    today.go_on(stored)
    assert Run.objects.get().problem == then.problem.with_settings({"budget": 500})
    newer = today.new_run()
    today.go_on(newer)
    assert today.last_run().problem == today.problem


@pytest.mark.parametrize("level", [None, "coarse", "fine"])
def test_an_earlier_result_with_more_digits_is_not_solved_again_at_any_fidelity(level):
    levels = [{"name": "coarse", "values": {"cells": 1}, "cost": 0.1}, {"name": "fine", "values": {"cells": 9}}]
    problem = rounded("{y:.2f}", variables=KEYS["variables"][1:2], fidelities=levels if level else [])
    optimizer, rng = Optimizer(problem, budget=4, seed=1), np.random.default_rng(1)
    for y in rng.random(20).tolist():
        optimizer.tell({"y": y} | ({"fidelity": level} if level else {}), (y - 0.4) ** 2 + rng.normal(0, 0.02))
    asked = [item["y"] for item in optimizer.ask(4)]
    assert asked and asked == [round(y, 2) for y in asked]
