"""Where two features meet, no coarse, refuted or outdated value is taken for the truth."""

import io
import json

import numpy as np
import pytest

from optserver import InputError
from optserver.core.experiment import Experiment
from optserver.findings.exploring import models_of
from optserver.findings.fit import describe_fit
from optserver.formats.earlier_results import read_results
from optserver.formats.result_columns import find_columns
from optserver.runs import continuing, lifecycle, results, steering
from optserver.runs.experiments import enter_results
from optserver.runs.steering import EarlierResult
from optserver.transfer import archive_export, archive_import, exports, imports
from optserver_worker.formula import Formula
from tests.making import FakeSlots
from tests.mixing import ALLOY, CASES, LEVELS, X, Y, advance

PLAIN = {"variables": [X, Y], "objectives": [{"name": "drag"}], "solver": {"command": "solve"}}
VALLEY = [EarlierResult({"x": x, "y": 0}, {"drag": 1 + (x - 0.3) ** 2}) for x in np.linspace(0, 1, 21).tolist()]
SURPRISE = EarlierResult({"x": 0.82, "y": 0}, {"drag": 0})


@pytest.fixture
def start(make_project):
    def start_run(earlier=(), **keys):
        run = lifecycle.start(make_project(**PLAIN | keys), None)
        steering.add_earlier(run, earlier)
        return run

    return start_run


def import_export(source, target, fidelity=""):
    columns = find_columns("".join(exports.as_csv(source)).encode(), target.problem)
    imports.add_to(target, read_results(columns, target.problem, fidelity))
    return results.load(target)


@pytest.mark.parametrize(
    ("text", "names"),
    [("mean(2 * a) / b", {"a"}), ("max(a, b)", set()), ("a[i] + len(b)", {"a", "b"}), ("sum([a, b])", set())],
)
def test_a_formula_knows_which_names_it_takes_for_lists(text, names):
    assert Formula(text).reduced_names == names


def test_an_import_takes_no_mean_of_a_list_from_its_worst_element_and_still_applies_a_changed_formula(start):
    def keys(ratio):
        objectives = [{"name": "typical", "formula": "mean(stress)"}, {"name": "ratio", "formula": ratio}]
        return {"objectives": objectives, "constraints": [{"name": "stress", "max": 9}, {"name": "lift", "min": 0}]}

    source = start([EarlierResult({"x": 0, "y": 0}, {"stress": [1, 5], "lift": 2})], **keys("lift / 2"))
    target = start(**keys("lift / 4"))
    assert import_export(source, target).values.tolist() == [[3, 0.5, 5, 2]]
    assert results.load(continuing.continue_as_new(target, target.problem, None)).values.tolist() == [[3, 0.5, 5, 2]]


def test_an_export_with_only_cheap_results_is_not_taken_for_the_truth_unasked(start):
    def solved_at(fidelity):
        return start([EarlierResult({"x": 0, "y": 0}, {"drag": 1}, fidelity=fidelity)], fidelities=LEVELS)

    with pytest.raises(InputError, match="may be a cheap one; choose the one to take: coarse"):
        import_export(solved_at(1), start())
    assert len(import_export(solved_at(1), start(), "coarse")) == len(import_export(solved_at(0), start())) == 1
    assert json.loads("".join(exports.as_json(solved_at(1))))["format"] > 1  # whose reader knows of no fidelity


def test_a_formula_s_value_is_left_behind_with_the_output_that_is_now_read_otherwise(start):
    def outputs(after):
        return [{"name": "lift", "after": after}, {"name": "ratio", "formula": "lift / drag"}]

    objectives = [{"name": "loss", "formula": "-ratio"}]
    run = start([EarlierResult({"x": 0, "y": 0}, {"lift": 1, "drag": 2})], objectives=objectives, outputs=outputs("CM"))
    with pytest.raises(InputError, match="1 of 1 results cannot be carried over"):
        continuing.continue_as_new(run, run.problem.replace(outputs=outputs("CL")), None)


def test_a_surprise_that_waits_for_its_repeat_is_not_the_best_design_to_explore(start):
    run = start([*VALLEY, SURPRISE], run={"algorithm": "auto"})
    assert exports.front_numbers(run) == (models_of(run).explorer.best_row + 1,) == (7,)


def test_predictions_follow_the_correction_of_an_output_that_is_no_objective(start):
    plan = {"objectives": [], "outputs": [{"name": "lift"}], "solver": {"manual": True}, "run": {"algorithm": "lhs"}}
    run = start([EarlierResult({"x": x, "y": x * x}, {"lift": x}) for x in np.linspace(0, 1, 8).tolist()], **plan)
    assert models_of(run).explorer.predictor.training.values["lift"][0] == 0
    enter_results(run, [Experiment(1, outputs={"lift": 5})], None, correct=True)
    run.refresh_from_db()
    assert models_of(run).explorer.predictor.training.values["lift"][0] == 5


def test_a_stopping_rule_can_change_after_measured_costs_have_overrun_the_budget(start):
    run = start(fidelities=LEVELS, run={"budget": 1})
    steering.add_design(run, {"x": 0, "y": 0})
    run.evaluations.update(cost=1.2)
    lifecycle.adjust(run, {"budget": 1, "stop_when_stalled": 5})
    run.refresh_from_db()
    assert run.problem.run.stop_when_stalled == 5


def test_an_outlier_that_a_repeat_has_refuted_stays_off_the_front_under_another_algorithm(start):
    repeat = EarlierResult(SURPRISE.design, {"drag": 1 + 0.52**2})
    run = start([*VALLEY, SURPRISE, repeat], run={"algorithm": "auto"})
    continued = continuing.continue_as_new(run, run.problem.with_settings({"algorithm": "lhs"}), None)
    assert exports.front_numbers(continued) == exports.front_numbers(run) == (7,)
    assert results.load(continued, [22]).outliers[0]


def test_a_refuted_curve_does_not_bend_a_fit(start):
    times, rng = np.linspace(0, 1, 20), np.random.default_rng(0)
    target = 0.5 + 0.5 * times + 0.01 * rng.standard_normal(20)
    objectives = [{"name": "misfit", "curves": [{"curve": "line", "target": target.tolist(), "sigma": 0.01}]}]

    def result(x, y, error=0):
        return EarlierResult({"x": x, "y": y}, {"line": (x + y * times + error).tolist()})

    slope, offset = np.polyfit(times, target, 1).tolist()
    solved = [result(offset, slope), *(result(*point) for point in rng.normal(0.5, 0.02, (24, 2)).tolist())]
    sound, bent = (
        describe_fit(start([*solved, *wrong, result(0.505, 0.5)], objectives=objectives, run={"algorithm": "auto"}))
        for wrong in ([], [result(0.505, 0.5, error=0.3)])
    )
    assert bent.parameters["x"].std == pytest.approx(sound.parameters["x"].std, rel=0.01)


def test_results_that_repeats_have_refuted_prune_nothing(start):
    twice = [EarlierResult({"x": x, "y": 1}, {"drag": drag}) for x in (0.8, 0.85) for drag in (0.01, 4)]
    run = start(twice, run={"algorithm": "lhs", "budget": 16, "seed": 1, "prune": True, "noisy": False})
    found = results.load(advance(run, FakeSlots()))
    assert found.pruned.any() and (found.ok & (found.generations > 1)).any()


def test_a_seeded_plan_prunes_the_same_solves_with_any_number_of_slots(start):
    runs = []
    for count in (1, 16):
        run = start(run={"algorithm": "lhs", "budget": 13, "seed": 1, "prune": True})
        runs.append(results.load(advance(run, slots := FakeSlots(slots=count))))
        slots.token.delete()
    assert runs[0].pruned.any() and runs[0].costs.tolist() == runs[1].costs.tolist()


def test_a_manual_run_with_cases_comes_back_from_its_archive(start, team):
    keys = {"variables": [X, Y, ALLOY], "objectives": [{"name": "high.drag"}], "solver": {"manual": True}}
    run = advance(start(**keys, cases=CASES, run={"algorithm": "lhs", "budget": 2, "seed": 1}), FakeSlots())
    archive = io.BytesIO(b"".join(archive_export.write_archive(run.project)))
    assert results.load(archive_import.read_archive(archive, team, None).runs.get()).ok.any()
