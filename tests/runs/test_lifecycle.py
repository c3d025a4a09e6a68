import pytest

from optserver import InputError
from optserver.coordinator.loop import Coordinator
from optserver.runs import lifecycle, results
from optserver.runs.models import Run
from tests.making import FakeSlots, drive, sphere


@pytest.fixture
def run(make_project):
    run = lifecycle.start(make_project(), None)
    Coordinator().tick()
    return run


def test_a_pause_hands_out_nothing_but_keeps_what_was_under_way(run):
    slots = FakeSlots()
    (job,) = slots.claim(1)
    lifecycle.pause(run)
    slots.report(job, {"f": 1.0})
    assert slots.claim() == []
    assert results.load(run).statuses.tolist() == ["ok"] + 9 * ["queued"]


def test_a_result_that_comes_after_a_cancel_is_kept(run):
    slots = FakeSlots()
    first, _ = slots.claim(2)
    lifecycle.cancel(run)
    slots.report(first, {"f": 1.0})
    assert results.load(run).statuses.tolist() == ["ok"] + 9 * ["cancelled"]


def test_a_cancelled_run_resumes_with_the_designs_of_an_undisturbed_one(run):
    FakeSlots().claim(3)
    lifecycle.cancel(run)
    lifecycle.resume(run)
    undisturbed = drive(lifecycle.start(run.project, None))
    found = results.load(drive(run))
    assert found.ok.all()
    assert found.points.tolist() == results.load(undisturbed).points.tolist()


def test_extending_a_finished_run_keeps_its_results(run):
    before = results.load(drive(run)).values
    lifecycle.extend(run, 35)
    after = results.load(drive(run)).values
    assert (run.state, len(after)) == (Run.State.FINISHED, 35)
    assert after[:20].tolist() == before.tolist()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"budget": 5}, "already used 10"), ({"budget": 100_001}, "100000"), ({"seed": 2}, "seed cannot change")],
)
def test_a_setting_that_a_run_cannot_take_is_refused(run, settings, cause):
    with pytest.raises(InputError, match=cause):
        lifecycle.adjust(run, settings)


def test_editing_a_project_leaves_its_runs_as_they_were(run):
    from optserver.runs import projects

    changed = run.project.problem.replace(variables=[{"name": "y", "lower": 5, "upper": 6}])
    projects.update(run.project, changed, None, None)
    assert results.load(drive(run, sphere)).points.max() <= 1


@pytest.mark.parametrize("budget", [15, 20])
def test_extending_needs_a_larger_budget(run, budget):
    with pytest.raises(InputError, match="above the present 20"):
        lifecycle.extend(run, budget)


def test_a_finished_run_says_that_its_budget_is_used_up_only_while_it_is(run):
    drive(run)
    messages = []
    for budget in (30, 20):
        lifecycle.adjust(run, {"budget": budget})
        messages.append(drive(run).message)
    assert messages == ["Some of its budget is left. Resume it to go on.", "The budget is used up."]


def test_an_erased_runs_number_is_not_used_again(run):
    run.delete()
    assert lifecycle.start(run.project, None).number == 2


def test_the_budget_is_a_sum_of_costs(make_project):
    run = lifecycle.start(make_project(run={"algorithm": "auto", "budget": 6, "batch": 4, "seed": 1}), None)
    Coordinator().tick()
    run.evaluations.update(cost=0.4)
    drive(run)
    assert results.load(run).costs.tolist() == 4 * [0.4] + 4 * [1]
    assert (run.message, lifecycle.spent(run)) == (lifecycle.BUDGET_USED, 6)
