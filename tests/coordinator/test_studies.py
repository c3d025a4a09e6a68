import moocore
import numpy as np
import pytest

from optserver import minimize
from optserver.access import bin
from optserver.coordinator import studies
from optserver.coordinator.loop import Coordinator
from optserver.core.errors import InputError
from optserver.dispatch import eligibility
from optserver.findings.study_findings import findings
from optserver.runs import lifecycle
from optserver.runs.models import Evaluation, Run, Study
from optserver.teams.models import WorkerToken
from tests.core.small_problems import two_spheres
from tests.making import FakeSlots, sphere

SOLVER = {"command": "solve"}


def start(project, **plan):
    return studies.start(project, None, studies.StudySettings.from_dict(plan))


def advance(study, solve=sphere, rounds=1000, slots=None):
    coordinator, slots = Coordinator(name=study.pk), slots or FakeSlots()
    for _ in range(rounds):
        coordinator.tick()
        if studies.state(study) != "running":
            break
        for job in slots.claim():
            slots.report(job, solve(job.design))
    return findings(study)


@pytest.mark.parametrize("goal", ["minimize", "maximize"])
def test_the_findings_are_the_quartiles_of_the_same_runs_made_in_python(make_project, goal):
    project = make_project(objectives=[{"name": "f", "goal": goal}])
    found = advance(start(project, seeds=3, grid={"population": [4, 6]}, settings={"budget": 8}))
    assert (found.state, found.calls, found.higher_is_better) == ("finished", 48, goal == "maximize")
    for variant, population in zip(found.variants, (4, 6), strict=True):
        runs = [minimize(sphere, project.problem, seed=seed, population=population, budget=8) for seed in (1, 2, 3)]
        values = [[result.outputs["f"] for result in run.results()] for run in runs]
        best = (np.minimum if goal == "minimize" else np.maximum).accumulate(values, axis=1)
        shown = [variant.lower_quartile, variant.median, variant.upper_quartile]
        assert np.array(shown) == pytest.approx(np.quantile(best, [0.25, 0.5, 0.75], axis=0))
    finals = [variant.median[-1] for variant in found.ranked()]
    assert finals == sorted(finals, reverse=goal == "maximize")


def test_hypervolumes_of_all_runs_are_measured_against_one_point(make_project):
    project = make_project(objectives=[{"name": "f"}, {"name": "g"}], solver=SOLVER)
    found = advance(start(project, seeds=2, settings={"budget": 12}), two_spheres)
    runs = [minimize(two_spheres, project.problem, seed=seed, budget=12) for seed in (1, 2)]
    fronts = [np.array([[*result.outputs.values()] for result in run.front()]) for run in runs]
    ideal, worst = np.vstack(fronts).min(axis=0), np.vstack(fronts).max(axis=0)
    expected = [moocore.hypervolume((front - ideal) / (1.1 * (worst - ideal)), ref=[1, 1]) for front in fronts]
    assert found.variants[0].median[-1] == pytest.approx(np.mean(expected))


def test_only_a_few_runs_go_at_once_and_each_variant_gets_a_turn_before_the_next_seed(make_project):
    study = start(make_project(), seeds=4, grid={"algorithm": ["ga", "ipe"]})
    advance(study, rounds=2, slots=FakeSlots(slots=2))
    assert [str(run) for run in studies.runs_of(study).filter(state="running")] == ["ga, seed 1", "ipe, seed 1"]


def test_a_study_pauses_cancels_and_resumes_without_losing_a_result(make_project):
    study, slots = start(make_project(), seeds=3, settings={"budget": 4}), FakeSlots(slots=2)
    for stop, state in ((studies.pause, "paused"), (studies.cancel, "cancelled")):
        before = advance(study, rounds=1, slots=slots).calls
        stop(study)
        assert ((found := advance(study, slots=slots)).state, found.calls) == (state, before)
        studies.resume(study)
    assert ((found := advance(study, slots=slots)).state, found.calls) == ("finished", 12)


def test_a_waiting_run_that_is_cancelled_or_binned_stays_out(make_project):
    study = start(make_project(), seeds=3, settings={"budget": 2})
    lifecycle.cancel(studies.runs_of(study)[1])
    bin.discard(studies.runs_of(study)[2], None)
    assert [(run.state, run.calls) for run in advance(study).variants[0].runs] == [("finished", 2), ("cancelled", 0)]


def test_a_broken_solver_pauses_the_study_and_a_mended_one_lets_it_finish(make_project):
    study, slots = start(make_project(), seeds=6, settings={"budget": 22, "population": 20}), FakeSlots(slots=2)
    found = advance(study, lambda design: {"Cd": 1}, slots=slots)
    assert found.state == "paused" and "expected f, found Cd" in found.message
    assert found.calls <= 2 * 22 and found.variants[0].median[-1] is None
    studies.resume(study)
    assert advance(study, slots=slots).state == "finished"


def test_a_run_that_stops_early_keeps_its_value_to_the_end(make_project):
    found = advance(start(make_project(), seeds=2, settings={"stop_at_value": 9, "population": 2}))
    assert (found.calls, found.variants[0].calls[-1], found.variants[0].counted[-1]) == (4, 20, 2)


def test_a_bad_plan_leaves_nothing_behind(make_project):
    with pytest.raises(InputError, match="population"):
        start(make_project(), grid={"population": [10, 1]})
    assert not Study.objects.exists() and not Run.objects.exists() and not Evaluation.objects.exists()


def test_a_commands_token_reaches_its_own_study_only(make_project):
    project = make_project()
    ours, _, _ = start(project, seeds=2), start(project, seeds=1), lifecycle.start(project, None)
    assert set(eligibility.runs_reached_by(WorkerToken(only_run=ours.pk))) == set(ours.runs.all())


def test_a_study_in_the_bin_stops_and_can_be_restored(make_project, team):
    study = start(make_project(), seeds=3, settings={"budget": 2})
    bin.discard(study, None)
    assert (advance(study).state, studies.listed(study.project)) == ("cancelled", [])
    assert study in bin.contents(team)
    bin.restore(study, None)
    studies.resume(study)
    assert advance(study).state == "finished"
