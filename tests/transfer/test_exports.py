import csv
import json

import pytest

from optserver.formats.earlier_results import read_results
from optserver.formats.result_columns import find_columns
from optserver.runs import continuing, lifecycle, results, steering
from optserver.transfer import chunked_rows, exports, imports
from tests.making import drive, sphere


def solve(design):
    return {"f": float("nan")} if design["x1"] > 0.7 else sphere(design) | {"cp": [1.5, 2.5]}


def test_json_and_csv_agree_with_what_the_solver_returned(make_project, monkeypatch):
    monkeypatch.setattr(chunked_rows, "CHUNK_BYTES", 100)
    run = drive(lifecycle.start(make_project(), None), solve)
    evaluations = json.loads("".join(exports.as_json(run)), parse_constant=lambda word: 1 / 0)["evaluations"]
    rows = list(csv.DictReader("".join(exports.as_csv(run)).splitlines()))
    assert [entry["id"] for entry in evaluations] == [int(row["id"]) for row in rows] == list(range(1, 21))
    good = [entry for entry in evaluations if entry["design"]["x1"] <= 0.7]
    assert [entry["outputs"] for entry in good] == [solve(entry["design"]) for entry in good]
    assert [float(row["f"]) for row in rows if row["status"] == "ok"] == [entry["values"]["f"] for entry in good]
    assert [entry for entry in evaluations if entry["front"]] == [min(good, key=lambda entry: entry["values"]["f"])]


def test_an_empty_run_exports_no_rows(make_project):
    run = lifecycle.start(make_project(), None)
    assert json.loads("".join(exports.as_json(run)))["evaluations"] == []
    assert "".join(exports.as_csv(run)) == "id,generation,status,reason,feasible,front,seconds,x1,x2,f\n"


@pytest.mark.parametrize("export", [exports.as_csv, exports.as_json])
def test_a_run_started_from_an_export_has_its_results_but_not_the_excluded_ones(make_project, export):
    project = make_project()
    first = drive(lifecycle.start(project, None), solve)
    steering.set_excluded(first, 1, True)
    earlier = read_results(find_columns("".join(export(first)).encode(), project.problem), project.problem)
    second = imports.start_from(project, earlier, None, {"seed": 2, "budget": 5})
    before, after = results.load(first), results.load(second)
    assert (after.points.tobytes(), after.values.tobytes()) == (
        before.points[1:].tobytes(),
        before.values[1:].tobytes(),
    )
    assert after.reasons == before.reasons[1:]
    assert imports.add_to(second, earlier) == 0
    assert drive(second, solve).evaluations.count() == 19 + 5


def test_every_other_number_follows_the_declared_columns(make_project):
    def solve_more(design):
        more = {
            "mass": design["x1"] / 3,
            "seconds": 7,
            "x2": 0.5,
            "meshed": True,
            "cp": [1.5],
            "residual": float("nan"),
        }
        return solve(design) | more | ({"late": 1} if design["x2"] > 0.5 else {})

    run = drive(lifecycle.start(make_project(), None), solve_more)
    rows = list(csv.DictReader("".join(exports.as_csv(run)).splitlines()))
    assert list(rows[0])[7:] == ["x1", "x2", "f", "late", "mass", "output.seconds", "output.x2"]
    for row in rows:
        is_ok = row["status"] == "ok"
        assert row["mass"] == (repr(float(row["x1"]) / 3) if is_ok else "")
        assert row["late"] == ("1.0" if is_ok and float(row["x2"]) > 0.5 else "")


@pytest.mark.parametrize("export", [exports.as_csv, exports.as_json])
def test_an_imported_output_becomes_a_constraint_with_no_new_solve(make_project, export):
    project = make_project(solver={"command": "solve"})
    first = drive(lifecycle.start(project, None), lambda design: sphere(design) | {"mass": design["x1"] / 3, "id": 7})
    earlier = read_results(find_columns("".join(export(first)).encode(), project.problem), project.problem)
    second = imports.start_from(project, earlier, None)
    third = continuing.continue_as_new(second, second.problem.replace(constraints=[{"name": "mass", "max": 0.1}]), None)
    before, after = (results.load(run, with_other_outputs=True) for run in (first, third))
    assert after.values[:, 1].tolist() == before.other_outputs["mass"].tolist()
    assert (after.own.any(), list(after.other_outputs)) == (False, ["output.id"])
