"""Plans of experiments, formulas and known constraints in a stored run, from its start to its exports."""

import csv
import io
import json

import pytest
from django.urls import reverse

from optserver.findings import report
from optserver.runs import continuing, lifecycle, results, steering
from optserver.runs.models import Run
from optserver.transfer import exports
from tests.making import drive, sphere
from tests.web.forms import fields_at, send

SCRIPT = {"command": "solve"}


def exported(run):
    return list(csv.DictReader(io.StringIO("".join(exports.as_csv(run)))))


@pytest.fixture
def editor(client, owner):
    client.force_login(owner)
    return client


def test_a_plan_with_no_objective_runs_shows_and_exports(editor, make_project):
    project = make_project(objectives=[], run={"algorithm": "grid"})
    run = drive(lifecycle.start(project, None))
    assert (run.state, run.message, run.problem.run.budget) == ("finished", "The plan is complete.", 9)
    rows = exported(run)
    assert [(row["x1"], row["x2"], row["feasible"], row["front"]) for row in rows[:2]] == [
        ("0.0", "0.0", "true", "false"),
        ("0.0", "0.5", "true", "false"),
    ]
    assert None not in rows[0]
    assert json.loads("".join(exports.as_json(run)))["evaluations"][8]["outputs"] == {"f": 2}
    assert "9 evaluations succeeded" in report.as_html(run)
    for path in ("", "snapshot", "evaluations/9/", "findings/importance", "findings/accuracy", "findings/failures"):
        assert editor.get(run.get_absolute_url() + path).status_code == 200, path
    assert "No objective" in editor.get(project.get_absolute_url()).text

    assert "New study" not in editor.get(project.get_absolute_url()).text

    asked = editor.get(reverse("run-optimize", args=[run.pk])).text
    assert "Name the output" in asked and '<datalist id="output-names"><option value="f">' in asked
    form = fields_at(editor, reverse("run-optimize", args=[run.pk])) | {"objectives.name": ["f"]}
    assert "go_to" in send(editor, reverse("run-continue", args=[run.pk]), form)
    continued = Run.objects.get(parent=run)
    assert (continued.problem.run.algorithm, results.load(continued).front.tolist()) == ("auto", [True] + 8 * [False])


def test_one_click_continues_a_plan_as_an_optimization_with_its_results(editor, make_project):
    plan = drive(lifecycle.start(make_project(run={"algorithm": "lhs", "budget": 6}), None))
    assert "Optimize with 20 more" in editor.get(plan.get_absolute_url()).text
    answer = editor.post(reverse("run-optimize", args=[plan.pk]))
    continued = Run.objects.get(parent=plan)
    assert answer.url == continued.get_absolute_url()
    assert (continued.problem.run.algorithm, continued.problem.run.budget) == ("auto", 20)
    assert results.load(continued).points.tolist() == results.load(plan).points.tolist()


def test_an_extended_latin_hypercube_gets_as_many_new_designs(make_project):
    run = drive(lifecycle.start(make_project(run={"algorithm": "lhs", "budget": 4}), None))
    lifecycle.extend(run, 10)
    added = results.load(drive(run)).points[4:]
    assert sorted((added[:, 0] * 6).astype(int)) == list(range(6))


def test_formulas_are_computed_for_each_result_and_again_when_they_change(make_project):
    project = make_project(
        objectives=[{"name": "cost", "formula": "price * f + x1"}],
        constraints=[{"name": "total", "formula": "x1 + x2", "max": 1}, {"name": "x2", "min": 0.2}],
        solver=SCRIPT | {"values": {"price": 2}},
    )
    solved = []
    run = drive(lifecycle.start(project, None), lambda d: solved.append(d) or {"f": d["x2"]})
    assert all(d["x1"] + d["x2"] <= 1 and d["x2"] >= 0.2 and d["price"] == 2 for d in solved)
    steering.add_earlier(run, [steering.EarlierResult({"x1": 0.5, "x2": 0.5}, {"cost": 7})])
    rows = exported(run)
    assert list(rows[0])[7:11] == ["x1", "x2", "cost", "total"]
    assert [float(row["cost"]) for row in rows] == [2 * d["x2"] + d["x1"] for d in solved] + [7]

    changed = run.problem.replace(objectives=[{"name": "cost", "formula": "-f"}])
    continued = continuing.continue_as_new(run, changed, None, may_lose="some")
    assert results.load(continued).values[:, 0].tolist() == [-d["x2"] for d in solved]


def test_an_imported_result_is_matched_to_its_step_or_kept_off_the_front(make_project):
    project = make_project(variables=[{"name": "a", "lower": 0, "upper": 1, "step": 0.1}])
    run = lifecycle.start(project, None)
    told = [(0.1 * k, 1 + abs(k - 3)) for k in range(11)] + [(0.25, 0)]
    steering.add_earlier(run, [steering.EarlierResult({"a": a}, {"f": f}) for a, f in told])
    found = results.load(drive(run, sphere))
    assert (len(found), found.points[found.front].tolist()) == (12, [[0.3]])


def test_a_noisy_plan_without_an_objective_takes_each_other_measurement_of_a_design_once(make_project):
    run = lifecycle.start(make_project(objectives=[], run={"algorithm": "lhs", "budget": 4, "noisy": True}), None)
    measured = [{"stress": 1.0}, {"stress": 1.1}, {"stress": 1.0}, {"stress": 1.1, "batch": 7}]
    added = [steering.add_earlier(run, [steering.EarlierResult({"x1": 0.5, "x2": 0.5}, each)]) for each in measured]
    assert added == [1, 1, 0, 0]
