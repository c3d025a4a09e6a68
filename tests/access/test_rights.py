import importlib
from types import SimpleNamespace

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.test import Client
from django.urls import reverse

from optserver.access import rights, sharing
from optserver.core.errors import InputError
from optserver.dispatch import worker_status
from optserver.runs import lifecycle
from optserver.teams import accounts, members, people
from optserver.teams.models import ApiToken, AuditEntry, Role, WorkerToken
from tests.making import FakeSlots, drive


@pytest.fixture
def eve(team, owner):
    return team.memberships.create(user=User.objects.create_user("eve"), role=Role.OWNER).user


@pytest.fixture
def administrator(client, db):
    client.force_login(user := accounts.first_user())
    return user


@pytest.mark.parametrize(
    ("route", "fields"), [("member-remove", {}), ("member-role", {"role": "editor"}), ("person-active", {})]
)
def test_a_worker_token_ends_with_its_makers_right_and_its_work_is_queued_again(
    client, administrator, team, owner, eve, make_project, route, fields
):
    (token, secret), (_, owners) = (
        worker_status.issue_token(team, "eve's", eve),
        worker_status.issue_token(team, "cluster", owner),
    )
    run, slots = drive(lifecycle.start(make_project(), None), rounds=1), FakeSlots(team)
    slots.token, slots.info = token, slots.info.model_copy(update={"id": run.pk})
    assert slots.claim(2)
    client.post(reverse(route, args=[eve.pk] if route == "person-active" else [team.pk, eve.pk]), fields)
    assert WorkerToken.find(secret) is None and WorkerToken.find(owners)
    assert not run.evaluations.filter(status="running").exists()
    assert team.audit_log.filter(what="revoked the worker token eve's").exists()


def test_leaving_one_team_keeps_the_tokens_of_another(team, eve):
    _, secret = worker_status.issue_token(members.create_team("Crash", eve), "theirs", eve)
    rights.remove_member(team.memberships.get(user=eve), eve)
    assert WorkerToken.find(secret)


def test_tokens_from_before_makers_were_stored_get_theirs_from_the_audit_log(team, owner, eve):
    tokens = [worker_status.issue_token(team, "cluster", user)[0] for user in (eve, owner)]
    WorkerToken.objects.update(created_by=None)
    models = {"Action": AuditEntry, "WorkerToken": WorkerToken, "auth.User": User}  # by their names at the time
    apps = SimpleNamespace(get_model=lambda *name: models[name[-1]])
    importlib.import_module("optserver.teams.migrations.0003_name_token_makers").name_makers(apps, None)
    assert [WorkerToken.objects.get(pk=token.pk).created_by for token in tokens] == [eve, owner]


def test_an_administrator_appoints_a_second_who_may_withdraw_the_first(client, administrator, owner):
    assert "Appoint" in client.get(reverse("people")).text
    client.post(reverse("person-administrator", args=[owner.pk]), {"granted": ""})
    headers = {"authorization": f"Bearer {ApiToken.issue(user=owner, name='laptop')[1]}"}
    path, change = f"/api/v1/people/{administrator.pk}", {"is_administrator": False}
    assert Client().patch(path, change, "application/json", headers=headers).json()["is_administrator"] is False
    assert client.get(reverse("people")).status_code == 403
    assert accounts.first_user() == owner


def test_one_administrator_always_remains(administrator, owner):
    with pytest.raises(InputError, match="your own rights"):
        rights.set_administrator(administrator, False, administrator)
    rights.set_administrator(owner, True, administrator)
    rights.set_administrator(owner, False, administrator)
    for take in (rights.set_administrator, rights.set_active):  # requests that were let in just before
        with pytest.raises(PermissionDenied):
            take(administrator, False, owner)


def test_a_former_administrator_keeps_no_way_into_teams_that_are_not_theirs(administrator, team, make_project):
    rights.set_administrator(former := User.objects.create_user("former"), True, administrator)
    paths = [
        members.invite(team, Role.OWNER, "", former)[1],
        sharing.share(lifecycle.start(make_project(), None), "", None, former)[1],
        people.reset_path_for(administrator, former),
    ]
    _, secret = worker_status.issue_token(team, "kept", former)
    rights.set_administrator(former, False, administrator)
    assert [Client().get(path).status_code for path in paths] == [404] * 3
    assert WorkerToken.find(secret) is None
