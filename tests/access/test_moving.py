import re

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.test import Client
from django.urls import reverse

from optserver.access import moving, sharing
from optserver.core.errors import InputError
from optserver.runs import lifecycle
from optserver.teams import members
from optserver.teams.models import ApiToken, Role, Team
from tests.making import FakeSlots, drive


@pytest.fixture
def crash(owner):
    return members.create_team("Crash", owner)


def test_a_moved_project_is_seen_and_solved_only_by_its_new_team(client, team, crash, owner, make_project):
    left_behind = team.memberships.create(user=User.objects.create_user("ada"), role=Role.EDITOR).user
    run = drive(lifecycle.start(project := make_project(), owner))
    links = [sharing.share(run, "", None, user)[1] for user in (owner, left_behind)]
    client.force_login(owner)
    assert "Move to another team" in client.get(project.get_absolute_url()).text
    client.post(reverse("project-move", args=[project.pk]), {"team": crash.pk})
    assert [Client().get(link).status_code for link in links] == [302, 404]
    client.force_login(left_behind)
    assert client.get(run.get_absolute_url()).status_code == 404
    assert team.audit_log.first().what == "moved the project to Crash"
    lifecycle.extend(run, 30)
    drive(run, rounds=1, slots=FakeSlots(crash, slots=1))
    assert not FakeSlots(team).claim() and FakeSlots(crash).claim()


def test_a_project_stays_while_a_solver_works_on_it(crash, owner, make_project):
    run, slots = drive(lifecycle.start(make_project(), None), rounds=1), FakeSlots()
    [job] = slots.claim(1)
    lifecycle.pause(run)
    with pytest.raises(InputError, match="Run 1 is under way"):
        moving.move_project(run.project, crash, owner)
    slots.report(job, {"f": 1.0})
    moving.move_project(run.project, crash, owner)
    assert crash.projects.get() == run.project


def test_bringing_code_to_other_workers_takes_the_permission(crash, owner, make_project):
    with pytest.raises(PermissionDenied):
        moving.move_project(make_project(solver={"command": "solve"}), crash, owner)


def test_the_api_moves_only_to_a_team_in_which_one_is_an_editor(client, crash, owner, make_project):
    strangers, path = Team.objects.create(name="Strangers"), f"/api/v1/projects/{make_project().pk}/team"
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {ApiToken.issue(user=owner, name='laptop')[1]}"
    assert client.put(path, {"team_id": strangers.pk}, "application/json").status_code == 404
    assert client.put(path, {"team_id": crash.pk}, "application/json").json()["team_id"] == str(crash.pk)


def test_with_two_empty_teams_each_heading_leads_to_its_own_examples(client, team, crash, owner):
    client.force_login(owner)
    page = client.get("/").text
    assert "Add this example" not in page
    assert re.findall(r'/teams/([\w-]+)/examples/">Start with', page) == [str(team.pk), str(crash.pk)]
