import re
from datetime import timedelta

from django.utils import timezone

from optserver.coordinator.loop import Coordinator
from optserver.dispatch import worker_status
from optserver.runs import lifecycle
from optserver.runs.models import Attempt, Worker
from optserver.teams.models import Role, Team, WorkerToken
from tests.making import FakeSlots


def started(project):
    run = lifecycle.start(project, None)
    Coordinator(only={run.pk}).tick()
    return run


def test_busy_is_the_share_of_its_slots_time_that_solvers_took(make_project, team, owner):
    started(make_project())
    slots = FakeSlots(team, slots=2)
    done, _ = slots.claim()
    slots.report(done, {"f": 1}, seconds=300)
    Worker.objects.update(joined_at=timezone.now() - timedelta(seconds=1000))
    Attempt.objects.update(started_at=timezone.now() - timedelta(seconds=700))

    (entry,) = worker_status.describe_workers(owner)
    assert (entry.state, entry.running, entry.ok, round(entry.busy, 1)) == ("working", 1, 1, 0.5)


def test_the_page_links_to_what_is_being_solved_and_names_runs_that_wait(client, make_project, team, owner):
    run = started(make_project(name="Wing"))
    started(make_project(name="Crash box", solver={"builtin": "rastrigin", "tags": ["gpu"]}))
    FakeSlots(team, tags=["<b>"]).claim(1)
    client.force_login(owner)
    page = client.get("/workers/").text
    assert run.evaluations.get(number=1).get_absolute_url() in page
    assert "Crash box, Run 1</a>: Waiting for a worker with the tag gpu." in page
    assert "&lt;b&gt;" in page


def test_another_team_sees_the_server_s_slots_but_not_our_workers_or_runs(
    client, make_project, team, django_user_model
):
    started(make_project(name="Wing"))
    FakeSlots(team, tags=["ours"]).claim(1)
    FakeSlots().claim(2)
    outsider = django_user_model.objects.create_user("outsider")
    Team.objects.create(name="Crash").memberships.create(user=outsider, role=Role.OWNER)
    client.force_login(outsider)
    page = client.get("/workers/table/").text
    assert "2 for other teams" in page
    assert "Wing" not in page
    assert "ours" not in page


def test_the_last_hour_s_calls_outlast_their_worker_s_token(client, make_project, team, owner):
    started(make_project())
    slots = FakeSlots(team)
    for job in slots.claim(3):
        slots.report(job, {"f": 1})
    worker_status.revoke_token(slots.token, team, owner)
    client.force_login(owner)
    assert "last hour</dt><dd>3</dd>" in client.get("/workers/table/").text


def test_a_token_is_shown_once_and_works_until_it_is_revoked(client, team, owner):
    client.force_login(owner)
    made = client.post(f"/teams/{team.pk}/worker-tokens/", {"name": "cluster"}, follow=True).text
    secret = re.search(r"OPTSERVER_TOKEN=([\w-]+)", made)[1]
    token = WorkerToken.find(secret)
    assert token.team == team
    assert secret not in client.get("/workers/").text
    client.post(f"/teams/{team.pk}/worker-tokens/{token.pk}/revoke/")
    assert WorkerToken.find(secret) is None
