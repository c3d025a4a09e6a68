import csv
import io

import pytest
from django.urls import reverse

from optserver import InputError, Optimizer
from optserver.findings import comparison, report, value_sheet
from optserver.findings.agreement import compare_levels
from optserver.findings.exploring import models_of
from optserver.formats.earlier_results import read_results
from optserver.formats.result_columns import find_columns
from optserver.runs import continuing, lifecycle, results, steering
from optserver.runs.models import Project
from optserver.transfer import archive_export, archive_import, exports, imports
from tests.making import FakeSlots, drive
from tests.web.forms import submit

LEVELS = [{"name": "coarse", "values": {"cells": 80}, "cost": 0.25}, {"name": "fine", "values": {"cells": 320}}]
KEYS = {"solver": {"command": "solve"}, "fidelities": LEVELS, "run": {"budget": 10, "seed": 1, "batch": 4}}


def solve(design):
    assert design["cells"] == {"coarse": 80, "fine": 320}[design["fidelity"]]
    return {"f": (1 + (design["x1"] - 0.3) ** 2 + design["x2"] ** 2) * (0.7 if design["cells"] == 80 else 1)}


def add_table(run, text, fidelity=""):
    return imports.add_to(run, read_results(find_columns(text.encode(), run.problem), run.problem, fidelity))


def list_solves(run):
    found = results.load(run)
    return list(zip(found.points.tolist(), found.fidelities.tolist(), strict=True))


def test_a_run_from_its_solves_to_its_export_its_archive_and_its_continuation(make_project, team):
    run = drive(lifecycle.start(make_project(**KEYS), None), solve)
    found, optimizer = results.load(run), Optimizer(run.problem)
    while items := optimizer.ask():
        for item in items:
            optimizer.tell(item, solve(item))
    assert found.values[:, 0].tolist() == [result.outputs["f"] for result in optimizer.results()]
    assert (run.message, found.fidelities[found.front].tolist()) == (lifecycle.BUDGET_USED, [0])

    coarse, fine = compare_levels(run)
    assert (coarse.spent, fine.spent, coarse.warning) == (0.25 * coarse.solves, fine.solves, "")
    assert 9 < coarse.spent + fine.spent <= 10
    assert (coarse.outputs[0].share, coarse.outputs[0].rank_correlation) == pytest.approx((-0.3, 1))

    (compared,) = comparison.compare([run]).runs
    assert (compared.calls, compared.cost) == (coarse.solves + fine.solves, 10) and compared.progress.calls[-1] <= 10

    archive = io.BytesIO(b"".join(archive_export.write_archive(run.project)))
    copy = archive_import.read_archive(archive, team, None).runs.get()
    assert (list_solves(copy), results.load(copy).costs.tolist()) == (list_solves(run), found.costs.tolist())

    for export in (exports.as_csv, exports.as_json):
        add_table(fresh := lifecycle.start(run.project, None), "".join(export(run)))
        assert list_solves(fresh) == list_solves(run)
    plain = lifecycle.start(make_project(name="plain"), None)
    with pytest.raises(InputError, match="several fidelities; choose the one to take: coarse, fine"):
        add_table(plain, "".join(exports.as_csv(run)))
    assert add_table(plain, "".join(exports.as_csv(run)), "fine") == fine.solves

    finer = run.problem.replace(fidelities=[LEVELS[1] | {"cost": 0.2}, {"name": "finest", "values": {"cells": 640}}])
    with pytest.raises(InputError, match=f"{coarse.solves} × solved with values that no fidelity has now"):
        continuing.continue_as_new(run, finer, None)
    continued = results.load(continuing.continue_as_new(run, finer, None, "some"))
    assert (continued.fidelities.tolist(), continued.front.any()) == ([1] * fine.solves, False)


def test_coarse_results_that_are_imported_never_lead_and_can_be_solved_again(make_project):
    run, table = lifecycle.start(make_project(**KEYS), None), "x1,x2,f\n0.5,0.5,0.1\n"
    with pytest.raises(InputError, match="choose the fidelity at which it was solved: coarse, fine"):
        add_table(run, table)
    with pytest.raises(InputError, match="line 2: there is no fidelity 'corse'; did you mean 'coarse'"):
        add_table(run, "x1,x2,f,Fidelity\n0.5,0.5,0.1,corse\n")
    assert (add_table(run, table, "coarse"), add_table(run, table, "coarse"), exports.front_numbers(run)) == (1, 0, ())
    lifecycle.pause(run)
    steering.add_design(run, {"x1": 0.5, "x2": 0.5})
    assert exports.front_numbers(drive(run, solve)) == (2,)


@pytest.mark.parametrize("end", [lifecycle.stop, lifecycle.cancel])
def test_a_run_that_is_ended_by_hand_says_so_and_shows_no_cheap_result_as_its_answer(make_project, end):
    end(run := drive(lifecycle.start(make_project(**KEYS), None), solve, rounds=1))
    run.refresh_from_db()
    assert run.message.endswith("cheap results were not confirmed at fine, and do not count.")
    rows = list(csv.DictReader(io.StringIO("".join(exports.as_csv(run)))))
    assert {(row["status"], row["feasible"], row["front"]) for row in rows} == {("ok", "false", "false")}
    assert "No evaluation has succeeded at fine" in report.as_html(run)
    with pytest.raises(InputError, match="succeeded at fine; so far, 0"):
        models_of(run)


def test_no_change_is_given_between_a_cheap_result_and_one_that_counts(make_project, client, owner):
    run = lifecycle.start(make_project(**KEYS), None)
    add_table(run, "x1,x2,f,fidelity\n0.5,0.5,0.1,coarse\n0,0,1,fine\n1,1,2,fine\n")
    sheets = [value_sheet.of(results.load(run), row, results.load(run, [2])) for row in (0, 2)]
    assert [sheet.outputs[0].change for sheet in sheets] == ["", "+100%"]
    client.force_login(owner)
    best, cheap, _ = client.get(f"{run.get_absolute_url()}explore/overview?evaluation=1").json()["starts"]
    assert (best["values"], cheap["values"]) == ({"f": 1}, {})


class TimedSlots(FakeSlots):
    def report(self, job, outputs=None, **fields):
        super().report(job, outputs, seconds=10 if job.design["fidelity"] == "fine" else 8)


def test_a_steady_run_measures_a_cost_and_says_that_the_level_is_not_worth_it(make_project):
    levels = [{"name": "coarse", "values": {"cells": 80}}, LEVELS[1]]
    run = lifecycle.start(make_project(**KEYS | {"fidelities": levels, "run": {"budget": 9}}), None)
    found = results.load(drive(run, solve, slots=TimedSlots(slots=3)))
    assert found.costs.tolist() == [0.8 if fidelity else 1 for fidelity in found.fidelities]
    assert 8 < found.costs.sum() <= 9
    assert compare_levels(run)[0].warning == "coarse is not worth its cost: a solve costs 80% as much as one at fine."


def test_the_form_changes_a_cost_freely_and_a_level_s_values_with_permission(make_project, client, owner):
    project = make_project(**KEYS)
    client.force_login(owner)
    path = reverse("project-edit", args=[project.pk])
    submit(client, path, {("fidelities.cost", 0): "0.5"})
    assert submit(client, path, {("fidelities.values", 0): "cells = 40"})["faults"]
    coarse, fine = Project.objects.get().problem.fidelities
    assert (coarse.cost, coarse.values, fine) == (0.5, {"cells": 80}, project.problem.fidelities[1])
