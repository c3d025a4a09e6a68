"""What prompts a message, and that nothing is said twice. Nothing is sent here."""

import pytest
from django.test import override_settings

from optserver.access import moving
from optserver.coordinator import studies
from optserver.coordinator.loop import Coordinator
from optserver.core.errors import InputError
from optserver.notifications import subscriptions
from optserver.notifications.watching import Watcher
from optserver.runs import lifecycle, steering
from optserver.runs.models import Notification, Occasion, Worker
from optserver.teams.models import Team
from tests.making import FakeSlots, drive, sphere


@pytest.fixture
def chat(team):
    return team.destinations.create(name="Chat", service="Slack")


@pytest.fixture
def project(make_project, chat, owner):
    subscriptions.choose(made := make_project(), {chat.pk: Occasion.values}, "http://opt.example", owner)
    return made


def list_titles():
    return list(Notification.objects.order_by("pk").values_list("title", flat=True))


def test_each_ending_is_told_once_with_a_link_and_without_the_solvers_words(project, chat, owner):
    run, slots = lifecycle.start(project, owner), FakeSlots()
    subscriptions.choose(run, {chat.pk: ["ends"]}, "http://opt.example", owner)
    lifecycle.pause(run, user=owner)
    lifecycle.resume(run, owner)
    lifecycle.pause(run, "No solver could start for an hour. The last one said: secret text")
    lifecycle.resume(run, owner)
    lifecycle.extend(drive(run, slots=slots), 30)
    lifecycle.cancel(run, owner)
    failed = drive(lifecycle.start(project, owner, {"budget": 2}), lambda design: {"error": "secret text"}, slots=slots)
    assert "secret text" in failed.message
    drive(steering.try_design(project, {"x1": 0.5, "x2": 0.5}, owner).run, slots=slots)
    states = ["1 has had to pause", "1 has finished", "1 was cancelled", "2 has failed"]
    assert list_titles() == [f"test / Run {state}" for state in states]
    assert Notification.objects.earliest("pk").link == f"http://opt.example/runs/{run.pk}/"


def test_a_runs_own_choice_holds_for_that_run_and_those_occasions_only(make_project, chat, owner, settings):
    settings.PUBLIC_URL = "https://opt.example.com"
    chosen, other = (lifecycle.start(project, owner) for project in [make_project()] * 2)
    subscriptions.choose(chosen, {chat.pk: ["ends"]}, "http://127.0.0.1:8000", owner)
    lifecycle.pause(chosen, "The disk is full.")
    for run in (chosen, other):
        lifecycle.stop(run, owner)
    assert [each.link for each in Notification.objects.all()] == [f"https://opt.example.com/runs/{chosen.pk}/"]


def test_a_wait_and_a_stall_are_each_told_once_until_the_run_gets_further(project, owner):
    run, watcher = lifecycle.start(project, owner, {"budget": 500, "population": 8}), Watcher()
    watcher.look()
    assert not list_titles()  # a worker may only be restarting

    def look_without_workers():
        Worker.objects.update(left=True)
        with override_settings(LEASE_SECONDS=0):
            for each in (watcher, Watcher()):  # as after a restart
                each.look()

    look_without_workers()
    values = iter([5, 4, 3, *[9] * 100])
    drive(run, lambda design: {"f": next(values)}, rounds=5)
    look_without_workers()
    waits = "test / Run 1 is waiting for a worker"
    assert list_titles() == [waits, waits, "test / Run 1 is no longer improving since evaluation 3"]


def test_a_study_is_one_piece_of_news(project, owner):
    study = studies.start(project, owner, studies.StudySettings(seeds=3))
    coordinator, slots = Coordinator(), FakeSlots()
    while studies.state(study) == "running":
        coordinator.tick()
        for job in slots.claim():
            slots.report(job, sphere(job.design))
    [told] = Notification.objects.all()
    assert (told.title, told.link) == (f"{study.title} has finished", f"http://opt.example/studies/{study.pk}/")


def test_no_other_teams_destination_can_be_chosen_or_kept_through_a_move(project, chat, owner):
    moving.move_project(project, Team.objects.create(name="Crash"), owner)
    assert subscriptions.list_choices(project) == {}
    with pytest.raises(InputError, match="the team has no destination"):
        subscriptions.choose(project, {chat.pk: ["ends"]}, "", owner)


def test_a_study_whose_last_run_fails_has_ended_all_the_same(project, owner):
    study = studies.start(project, owner, studies.StudySettings(seeds=2))
    first, last = studies.runs_of(study)
    lifecycle.stop(first)
    lifecycle.end(last, last.State.FAILED, "No evaluation succeeded.")
    assert list_titles() == [f"{study.title} has a run that has failed", f"{study.title} has finished"]
