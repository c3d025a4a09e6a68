import io

import numpy as np
import pytest
from django.urls import reverse

from optserver.coordinator import studies
from optserver.core.errors import InputError
from optserver.core.experiment import Experiment
from optserver.core.problem import Problem
from optserver.formats.earlier_results import read_results
from optserver.formats.result_columns import find_columns
from optserver.runs import continuing, experiments, lifecycle, results, steering
from optserver.runs.experiments import enter_results
from optserver.transfer import archive_export, archive_import, exports, sheets
from optserver.web.live.reader import LiveFront
from tests.laboratory import REACTION, measure_yield, reaction_dict, suggest
from tests.making import FakeSlots


@pytest.fixture
def start(make_project, owner):
    """An editor needs no permission to set up code for it."""
    return lambda **keys: lifecycle.start(make_project(**REACTION | keys), owner)


def report(number, value, **more):
    return Experiment(number, outputs={"yield": value}, **more)


def find_best(run):
    found = results.load(run)
    return run.problem.design(found.points[found.front][0]), found.values[found.front][0, 0]


def test_people_reach_the_optimum_with_short_numbers_and_no_worker(start, owner):
    run, slots = start(run={"budget": 20, "seed": 1, "batch": 4}), FakeSlots()
    while waiting := suggest(run):
        assert len(waiting) <= 4 and not slots.claim()
        assert all(design["temperature"] == round(design["temperature"], 2) for design in waiting.values())
        enter_results(run, [report(number, measure_yield(design)) for number, design in waiting.items()], owner)
    design, value = find_best(run)
    assert (run.state, run.evaluations.count(), design["catalyst"]) == ("finished", 20, "Ni") and value > 89


def test_a_row_of_a_table_is_not_planned_again_after_it_was_made_differently(start, owner):
    run = start(variables=[{"name": "temperature", "lower": 20, "upper": 40}], run={"algorithm": "table"})
    steering.add_table(run, table := np.array([[25.0], [30.0]]))
    enter_results(run, [report(1, 50, design={"temperature": 26})], owner)
    assert steering.add_table(run, table) == 0


def test_a_changed_design_is_stored_as_it_was_made_and_not_suggested_again(start, owner):
    variables = [{"name": "temperature", "lower": 20, "upper": 40, "step": 10, "baseline": 30}]
    run = start(variables=variables, run={"batch": 1})
    assert suggest(run) == {1: {"temperature": 30}}
    receipt = enter_results(run, [report(1, 99, design={"temperature": 31.5})], owner)
    assert "cannot be the best" in receipt.warnings[0]
    assert "temperature = 31.5 (in place of 30.0)" in run.evaluations.get().attempts.get().log
    while waiting := suggest(run):
        enter_results(run, [report(number, 50) for number in waiting], owner)
    assert sorted(results.load(run).points[:, 0]) == [20, 31.5, 40] and find_best(run)[1] == 50


def test_a_slip_is_corrected_only_on_purpose_and_stays_on_record(start, owner):
    suggest(run := start())
    enter_results(run, [report(1, 710), report(2, 80)], owner)
    (open_page := LiveFront(1)).learn(results.load(run))
    assert enter_results(run, [report(1, 710.0)], owner).unchanged == [1]
    with pytest.raises(InputError, match="evaluation 1 already has another result"):
        enter_results(run, [report(3, 60), report(1, 71)], owner)
    assert run.evaluations.get(number=3).status == "queued"
    assert enter_results(run, [report(1, 71)], owner, correct=True).corrected == [1]
    open_page.learn(results.load(run, [1]))
    assert find_best(run)[1] == 80 and open_page.rows.tolist() == [1]
    attempts = run.evaluations.get(number=1).attempts.all()
    assert [(each.worker_name, each.log.split()[-1]) for each in attempts] == [("owner", "710"), ("owner", "71")]


def test_a_result_that_is_taken_back_leaves_the_design_waiting_as_it_was_suggested(start, owner):
    before = suggest(run := start())
    enter_results(run, [report(1, 70, design={"temperature": 55}), report(2, 60)], owner)
    suggest(run)
    experiments.take_back_result(run, 1, owner)
    assert suggest(run)[1] == before[1] and find_best(run)[1] == 60 and run.state == "running"
    assert run.evaluations.get(number=1).attempts.count() == 2


@pytest.mark.parametrize(
    ("experiment", "cause"),
    [
        (report(1, "high"), "yield is not a number"),
        (report(1, float("nan")), "yield is not finite"),
        (Experiment(1, outputs={"yeild": 3}), "expected yield, found yeild"),
        (report(1, 3, design={"catalyst": "Fe"}), "not one of"),
        (report(1, 3, design={"temperatur": 3}), "unknown variable"),
        (report(10**30, 3), "no evaluation"),
        (report(None, 3, design={"temperature": 3}), "no value for catalyst"),
    ],
)
def test_what_the_gate_or_the_problem_rejects_is_refused_and_fails_nothing(start, owner, experiment, cause):
    run = start(run={"algorithm": "lhs", "budget": 2})
    suggest(run)
    with pytest.raises(InputError, match=cause):
        enter_results(run, [experiment], owner)
    assert list(suggest(run)) == [1, 2]


def test_a_result_counts_after_a_rule_has_ended_the_run_and_so_does_one_of_an_own_design(start, owner):
    suggest(run := start(run={"budget": 4, "stop_at_value": 80}))
    enter_results(run, [report(1, 85)], owner)
    assert list(suggest(run)) == [2, 3, 4] and run.state == "finished"
    own = report(None, 90, design={"temperature": 60, "catalyst": "Ni"})
    assert enter_results(run, [Experiment(2, failure="Spilt"), own], owner).entered == [2, 5]
    assert enter_results(run, [own], owner).unchanged == [5]
    assert list(suggest(run)) == [3, 4] and (run.state, find_best(run)[1]) == ("finished", 90)
    assert run.evaluations.get(number=2).reason == "Spilt"


def test_a_plan_is_handed_out_whole_and_formulas_use_the_design_as_it_was_made(start, owner):
    outputs = [{"name": "yield", "unit": "%"}, {"name": "per degree", "formula": "`yield` / temperature"}]
    run = start(objectives=[], outputs=outputs, run={"algorithm": "grid", "levels": 4})
    assert len(suggest(run)) == 12
    enter_results(run, [report(1, 50, design={"temperature": 25})], owner)
    assert run.evaluations.get(number=1).outputs == {"yield": 50, "per degree": 2}


def test_with_cases_a_sheet_has_a_column_for_each_and_needs_them_all(start, client, owner):
    cases = [{"name": "wet", "values": {"water": 5}}, {"name": "dry", "values": {"water": 0}}]
    objectives = [{"name": "worst", "formula": "min(`yield`)", "goal": "maximize"}]
    suggest(run := start(cases=cases, objectives=objectives, outputs=[{"name": "yield", "unit": "%"}]))
    assert b",wet.yield [%],dry.yield [%]," in sheets.write_sheet(run, ".csv")
    with pytest.raises(InputError, match="line 2: in the case dry, expected yield"):
        sheets.enter_sheet(run, b"id,wet.yield,dry.yield\n1,70,\n", owner)
    sheets.enter_sheet(run, b"id,wet.yield,dry.yield\n1,70,60\n", owner)
    enter_results(run, [Experiment(1, outputs={"dry.yield": 65})], owner, correct=True)
    assert find_best(run)[1] == 65 and list(suggest(run)) == [2, 3, 4, 5]
    client.force_login(owner)
    page = client.get(f"{run.get_absolute_url()}experiments/").text
    assert "water = 5" in page and 'name="2.output.dry.yield"' in page
    assert "dry.yield = 65" in client.get(run.evaluations.get(number=1).get_absolute_url()).text


def test_an_archive_and_a_continued_run_keep_what_was_entered(start, team, owner):
    before = suggest(run := start())
    enter_results(run, [report(1, 70, design={"temperature": 55}, note="Cloudy")], owner)
    archive = io.BytesIO(b"".join(archive_export.write_archive(run.project)))
    copy = archive_import.read_archive(archive, team, None).runs.get()
    assert "Cloudy" in copy.evaluations.get(number=1).attempts.get().log
    experiments.take_back_result(copy, 1, owner)
    assert suggest(copy) == before

    continued = continuing.continue_as_new(run, run.problem.replace(constraints=[{"name": "yield", "min": 5}]), owner)
    assert len(suggest(continued)) == 4 and find_best(continued) == (before[1] | {"temperature": 55}, 70)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"solver": {"manual": True, "timeout": 5}}, "timeout: is for a program"),
        ({"solver": {"manual": True, "command": "solve"}}, "exactly one"),
        ({"run": {"stop_after": 60}}, "no time limit"),
        ({"outputs": [{"name": "yield", "after": "Yield:"}]}, "no text to read"),
    ],
)
def test_keys_for_a_program_are_refused(keys, cause):
    with pytest.raises(InputError, match=cause):
        Problem.from_dict(reaction_dict(**keys))


def test_a_study_needs_a_solver_and_a_solvers_results_cannot_be_typed(make_project, owner):
    with pytest.raises(InputError, match="needs a solver"):
        studies.start(make_project(**REACTION), owner, studies.StudySettings())
    with pytest.raises(InputError, match="has a solver"):
        enter_results(lifecycle.start(make_project(), owner), [report(1, 1)], owner)


def test_a_field_that_is_emptied_in_a_correction_loses_its_value(start, client, owner):
    suggest(run := start(outputs=[{"name": "purity"}]))
    enter_results(run, [Experiment(1, outputs={"yield": 710, "purity": 71, "humidity": 40})], owner)
    client.force_login(owner)
    typed = {"evaluation": 1, "1.output.yield": "71", "1.output.purity": ""}
    client.post(reverse("result-correct", args=[run.pk, 1]), typed)
    assert results.load(run, [1], with_other_outputs=True).list_other_outputs(0) == {"humidity": 40}
    assert find_best(run)[1] == 71


def test_a_cell_that_is_emptied_in_a_corrected_sheet_loses_its_value(start, owner):
    suggest(run := start(outputs=[{"name": "purity"}]))
    sheets.enter_sheet(run, b"id,yield,purity,humidity,pH\n1,70,98,40,7\n", owner)
    emptied = b"id,yield,purity,humidity\n1,70,,\n"
    assert sheets.enter_sheet(run, emptied, owner).unchanged == [1]
    assert sheets.enter_sheet(run, emptied, owner, correct=True).corrected == [1]
    assert run.evaluations.get(number=1).outputs == {"yield": 70, "pH": 7}
    enter_results(run, [Experiment(2, outputs={"yield": 600, "purity": [97, 98]})], owner)
    sheets.enter_sheet(run, b"id,yield,purity\n2,60,\n", owner, correct=True)
    assert run.evaluations.get(number=2).outputs == {"yield": 60, "purity": [97, 98]}


def test_a_corrected_sheet_says_that_an_emptied_row_keeps_its_result(start, owner):
    suggest(run := start())
    sheets.enter_sheet(run, b"id,yield\n1,70\n2,\n3,\n", owner)
    (warning,) = sheets.enter_sheet(run, b"id,yield\n1,\n2,70\n3,\n", owner, correct=True).warnings
    assert warning.startswith("Evaluation 1 keeps its result")


def test_a_variable_that_a_change_makes_active_needs_a_value(start, owner):
    catalyst = {"name": "catalyst", "type": "choice", "choices": ["air", "Pd"], "baseline": "air"}
    amount = {"name": "amount", "lower": 1, "upper": 9, "active_if": "catalyst == 'Pd'"}
    run = start(variables=[catalyst, amount], run={"batch": 1})
    assert suggest(run) == {1: {"catalyst": "air"}}
    with pytest.raises(InputError, match="no value for amount, which is active"):
        sheets.enter_sheet(run, b"id,catalyst,amount,yield\n1,Pd,,70\n", owner)
    sheets.enter_sheet(run, b"id,catalyst,amount,yield\n1,Pd,2,70\n", owner)
    assert find_best(run) == ({"catalyst": "Pd", "amount": 2}, 70)


def enter_row(run, row, correct=False):
    return sheets.enter_sheet(run, f"id,temperature,catalyst,yield,purity\n{row}\n".encode(), None, correct)


def test_a_row_without_an_id_is_no_repeat_once_it_is_completed(start):
    enter_row(run := start(run={"noisy": True}), ",60,Ni,70,")
    with pytest.raises(InputError, match="evaluation 1 already has another result"):
        enter_row(run, ",60,Ni,70,98")
    assert enter_row(run, ",60,Ni,70,98", correct=True).corrected == [1]
    assert enter_row(run, ",60,Ni,70,97").entered == [2]


@pytest.mark.parametrize("correction", [report(1, 63.0), report(1, 630.0, design={"temperature": 50})])
def test_a_row_without_an_id_does_not_bring_back_a_slip_that_was_corrected(start, correction):
    enter_row(run := start(run={"noisy": True}), ",60,Ni,630,")
    enter_results(run, [correction], None, correct=True)
    with pytest.raises(InputError, match="evaluation 1 already has another result"):
        enter_row(run, ",60,Ni,630,")


def test_a_repeat_in_a_sheet_with_corrections_replaces_no_result(start):
    enter_row(run := start(run={"noisy": True}), ",60,Ni,61,")
    with pytest.raises(InputError, match="evaluation 1 has this design; give its id"):
        enter_row(run, ",60,Ni,63,", correct=True)
    assert enter_row(run, "1,60,Ni,63,", correct=True).corrected == [1]


def test_the_ends_of_a_list_go_when_a_number_replaces_it(start):
    suggest(run := start(constraints=[{"name": "gap", "max": 9}]))
    enter_results(run, [Experiment(1, outputs={"yield": 1, "gap": [7, 5]})], None)
    enter_results(run, [Experiment(1, outputs={"gap": 7.5})], None, correct=True)
    assert run.evaluations.get(number=1).outputs == {"yield": 1, "gap": 7.5}


def test_a_large_number_is_known_again_in_the_form_that_postgresql_gives_it(start):
    enter_row(run := start(run={"noisy": True}), ",60,Ni,70,2.5e25")
    large = {"purity": 25 * 10**24}
    run.evaluations.update(outputs={"yield": 70.0} | large, other_outputs=large)
    assert [enter_row(run, f"{number},60,Ni,70,2.5e25").unchanged for number in ("", 1)] == [[1], [1]]
    again = steering.EarlierResult({"temperature": 60, "catalyst": "Ni"}, {"yield": 70, "purity": 2.5e25})
    assert steering.add_earlier(run, [again]) == 0


def test_a_continued_run_keeps_the_units_that_people_entered(start):
    enter_row(run := start(), ",60,Ni,70,")
    temperature, catalyst = REACTION["variables"]
    with pytest.raises(InputError, match="temperature was entered in °C, and is not converted to K"):
        continuing.continue_as_new(run, run.problem.replace(variables=[temperature | {"unit": "K"}, catalyst]), None)
    with pytest.raises(InputError, match="yield was entered in %"):
        continuing.continue_as_new(run, run.problem.replace(objectives=[{"name": "yield", "unit": "g"}]), None)
    respelt = run.problem.replace(objectives=[{"name": "yield", "unit": "percent"}])
    assert find_best(continuing.continue_as_new(run, respelt, None))[1] == 70


@pytest.mark.parametrize(("cases", "name"), [([], "mass"), ([{"name": "hot"}], "hot.mass")])
def test_a_json_export_states_the_unit_of_a_further_output(start, cases, name):
    plan = {"objectives": [], "cases": cases, "run": {"algorithm": "lhs", "budget": 1}}
    suggest(run := start(outputs=[{"name": "mass", "unit": "g"}], **plan))
    enter_results(run, [Experiment(1, outputs={name: 500})], None)
    other = run.problem.replace(outputs=[], objectives=[{"name": name, "unit": "kg"}])
    with pytest.raises(InputError, match="is not in kg"):
        read_results(find_columns("".join(exports.as_json(run)).encode(), other), other)
