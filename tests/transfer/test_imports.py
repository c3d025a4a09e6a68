"""What an export holds comes back whole, and what a table cannot hold is not guessed."""

import pytest

from optserver import InputError
from optserver.formats.earlier_results import read_results
from optserver.formats.result_columns import find_columns
from optserver.runs import continuing, lifecycle, results, steering
from optserver.runs.steering import EarlierResult
from optserver.transfer import exports, imports
from tests.mixing import X

STRESS = {"name": "stress", "max": 9}
MEAN = {"name": "typical", "formula": "mean(stress)"}
RETURNED = {"mass": 0.1 + 0.2, "stress": [1, 5.5], "cells": 2**60 + 1, "mode": "a;b", "cp": {"x": [0, 1], "y": [2, 4]}}


@pytest.fixture
def start(make_project):
    def start_run(*earlier, **keys):
        plain = {"variables": [X], "objectives": [{"name": "mass"}], "solver": {"command": "solve"}}
        run = lifecycle.start(make_project(**plain | keys), None)
        steering.add_earlier(run, [EarlierResult({"x": 0.5}, outputs) for outputs in earlier])
        return run

    return start_run


def take(target, chunks, **chosen):
    columns = find_columns("".join(chunks).encode(), target.problem, chosen)
    imports.add_to(target, read_results(columns, target.problem))
    return results.load(target).values.tolist()


def test_a_json_export_comes_back_with_its_lists_and_curves(start):
    source, twin = start(RETURNED, constraints=[STRESS]), start(constraints=[STRESS])
    assert take(twin, exports.as_json(source)) == [[0.1 + 0.2, 5.5]]
    kept = RETURNED | {"min(stress)": 1, "max(stress)": 5.5}
    assert repr(sorted(twin.evaluations.defer(None).get().outputs.items())) == repr(sorted(kept.items()))
    misfit = {"name": "misfit", "curve": "cp", "target": {"x": [0, 1], "y": [1, 1]}}
    other = start(objectives=[MEAN, misfit], constraints=[{"name": "stress", "min": 0}])
    assert take(other, exports.as_json(source)) == [[3.25, 5, 1]]
    assert take(start(constraints=[{"name": "load", "min": 0}]), exports.as_json(source), load="stress")[0][1] == 1


def test_no_mean_is_taken_of_a_list_s_worst_element(start):
    source, imported = start(RETURNED, constraints=[STRESS]), start(constraints=[STRESS])
    with pytest.raises(InputError, match="no column for typical, which is computed from a list"):
        take(start(objectives=[MEAN]), exports.as_csv(source))
    take(imported, exports.as_csv(source))
    with pytest.raises(InputError, match="typical is computed from a list, of which this result has only one"):
        continuing.continue_as_new(imported, imported.problem.replace(objectives=[MEAN]), None)


def test_limits_that_need_opposite_elements_of_a_list_are_not_judged_by_one(start):
    keys = {"constraints": [STRESS, {"name": "twice", "formula": "2 * stress", "min": 3}]}
    source = start(RETURNED, **keys)
    with pytest.raises(InputError, match="twice is 2, but its formula gives 11"):
        take(start(**keys), "".join(exports.as_csv(source)).replace("min(", "least("))
    with pytest.raises(InputError, match="twice is 2, but its formula gives 3"):
        take(start(constraints=[STRESS, keys["constraints"][1] | {"formula": "3 * stress"}]), exports.as_csv(source))
    assert take(start(**keys), exports.as_csv(source)) == [[0.1 + 0.2, 5.5, 2]]
    assert take(start(**keys), exports.as_json(source)) == results.load(source).values.tolist()


def test_the_columns_of_the_cases_make_their_list(start):
    run = start(objectives=[MEAN], constraints=[STRESS], cases=[{"name": "up"}, {"name": "down"}])
    assert take(run, "x,up.stress,Down.Stress\n0.5,1,4\n") == [[2.5, 4]]


def test_a_result_is_taken_for_a_design_that_has_none_in_the_run_or_only_a_failure(start):
    run = start(None)
    steering.add_design(run, {"x": 0.25})
    for _ in range(2):
        take(run, "x,mass\n0.5,1.5\n0.25,2.5\n")
        assert results.load(run).statuses.tolist() == ["failed", "queued", "ok", "ok"]


def test_a_csv_export_holds_both_ends_of_a_list_for_any_other_limit(start):
    source, floor = start(RETURNED, constraints=[STRESS]), {"name": "stress", "min": 2}
    assert take(start(constraints=[floor]), exports.as_csv(source))[0][1] == 1
    assert take(start(constraints=[floor | {"name": "load"}]), exports.as_csv(source), load="stress")[0][1] == 1
    with pytest.raises(InputError, match="no column for twice, which is computed from a list"):
        take(start(constraints=[{"name": "twice", "formula": "2 * stress", "min": 3}]), exports.as_csv(source))
    take(imported := start(constraints=[STRESS]), exports.as_csv(source))
    continued = continuing.continue_as_new(imported, imported.problem.replace(constraints=[floor]), None)
    assert results.load(continued).values[0, 1] == 1
    assert take(start(constraints=[floor]), exports.as_json(imported))[0][1] == 1


def test_the_ends_of_a_list_go_with_its_formula(start):
    source = start(RETURNED, constraints=[{"name": "twice", "formula": "2 * stress", "min": 3}])
    continued = continuing.continue_as_new(source, source.problem.replace(constraints=[]), None)
    assert ["min(twice)" in "".join(exports.as_csv(run)) for run in (source, continued)] == [True, False]


def test_the_ends_of_a_list_are_those_of_all_cases(start):
    cases = [{"name": "up"}, {"name": "down"}]
    returned = {"up.mass": 1, "down.mass": 1, "up.stress": [3, 4], "down.stress": [1, 2]}
    keys = {"cases": cases, "objectives": [{"name": "up.mass"}]}
    source = start(returned, constraints=[STRESS], **keys)
    assert take(start(constraints=[{"name": "stress", "min": 2}], **keys), exports.as_csv(source)) == [[1, 1]]


@pytest.mark.parametrize("export", [exports.as_csv, exports.as_json])
def test_the_ends_of_a_list_do_not_replace_a_column_that_was_chosen_for_it(start, export):
    source = start(RETURNED | {"peak": 12}, constraints=[STRESS])
    assert take(start(constraints=[STRESS]), export(source), stress="peak")[0][1] == 12


def test_the_ends_of_a_list_do_not_replace_a_column_that_was_converted(start):
    converted = "".join(exports.as_csv(start(RETURNED, constraints=[STRESS]))).replace(",5.5,", ",5500,", 1)
    assert take(start(constraints=[STRESS]), converted)[0][1] == 5500


def test_a_refused_import_starts_no_run(make_project, monkeypatch):
    project = make_project()
    table = read_results(find_columns(b"x1,x2,f\n0,0,1\n1,1,2\n", project.problem), project.problem)
    monkeypatch.setattr("optserver.core.limits.EVALUATIONS", 1)
    with pytest.raises(InputError, match="at most 1 earlier results"):
        imports.start_from(project, table, None)
    assert not project.runs.exists()
