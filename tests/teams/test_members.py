import re

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.test import Client
from django.urls import reverse

from optserver.access import bin, rights, sharing
from optserver.core.errors import InputError
from optserver.runs import events, lifecycle, notes, projects, steering
from optserver.runs.models import Run
from optserver.teams import members
from optserver.teams.models import Role
from tests.making import FakeSlots, drive
from tests.web.forms import fields_at


def sign_up(path, username):
    return Client().post(path, {"username": username, "password1": "long enough 1", "password2": "long enough 1"})


def join(team, name, role):
    return team.memberships.create(user=User.objects.create_user(name), role=role)


def test_an_invitation_makes_one_account_with_its_role_and_no_more_rights(team, owner):
    _, path = members.invite(team, Role.EDITOR, "", owner)
    assert "already exists" in sign_up(path, "Owner").text
    assert [sign_up(path, name).status_code for name in ("ada", "eve")] == [302, 404]
    ada = User.objects.exclude(pk=owner.pk).get()
    assert team.role_of(ada) == Role.EDITOR and not projects.may_set_up_code(ada)


def test_an_invitation_is_kept_from_those_who_gain_nothing_by_it(client, team, owner):
    administrator = User.objects.create_superuser("root")
    _, path = members.invite(team, Role.EDITOR, "", administrator)
    for user in (administrator, owner, join(team, "ada", Role.EDITOR).user):
        client.force_login(user)
        assert "pass it on" in client.get(path).text and client.post(path).status_code == 400
    assert team.role_of(owner) == Role.OWNER
    client.force_login(viewer := join(team, "eve", Role.VIEWER).user)
    client.post(path)
    assert team.role_of(viewer) == Role.EDITOR


def test_an_invitation_outlasts_logging_out_and_in(client, team, owner):
    _, path = members.invite(team, Role.EDITOR, "", owner)
    client.force_login(owner)
    page = client.post(reverse("logout"), fields_at(client, path), follow=True)
    assert page.redirect_chain == [(path, 302)]
    assert re.findall(r'href="(/login/.*?)"', page.text) == [f"/login/?next={path}"] * 2


def test_a_team_keeps_its_last_owner(team, owner):
    membership = team.memberships.get()
    with pytest.raises(InputError, match="only owner"):
        rights.set_role(membership, Role.EDITOR, owner)
    with pytest.raises(InputError, match="only owner"):
        rights.remove_member(membership, owner)
    gone = join(team, "gone", Role.OWNER)
    rights.set_active(gone.user, False, User.objects.create_superuser("root"))
    with pytest.raises(InputError, match="only owner, apart from disabled"):
        rights.set_role(membership, Role.EDITOR, owner)
    rights.remove_member(gone, owner)
    join(team, "heir", Role.OWNER)
    rights.remove_member(membership, owner)
    assert team.role_of(owner) is None


def test_a_removed_member_cannot_come_back_by_links_of_their_own(team, owner, make_project):
    membership, run = join(team, "eve", Role.OWNER), lifecycle.start(make_project(), None)
    paths = members.invite(team, Role.OWNER, "", membership.user)[1], sharing.share(run, "", None, membership.user)[1]
    others = sharing.share(run, "", None, owner)[1]
    rights.remove_member(membership, owner)
    assert [Client().get(path).status_code for path in (*paths, others)] == [404, 404, 302]


def test_a_share_link_keeps_its_filters_and_shows_neither_notes_nor_names(client, owner, make_project):
    run = drive(lifecycle.start(make_project(), owner))
    notes.add(run, owner, "The customer must not see this")
    response = client.get(f"{sharing.share(run, '', 1, owner)[1]}?selected=3", follow=True)
    assert response.redirect_chain == [(f"{run.get_absolute_url()}?selected=3", 302)]
    for page in (response, client.get(reverse("evaluation", args=[run.pk, 1]))):
        assert page.status_code == 200
        assert "The customer" not in page.text and ">owner<" not in page.text


def test_the_bin_stops_work_closes_links_and_gives_everything_back(client, team, owner, make_project):
    project, slots = make_project(), FakeSlots()
    run = drive(lifecycle.start(project, None), rounds=1)
    link, solved = sharing.share(run, "", None, owner)[1], run.evaluations.filter(status="ok").count()
    assert solved and slots.claim(1)
    bin.discard(project, owner)
    assert not slots.claim() and not run.evaluations.filter(status__in=("queued", "running")).exists()
    assert client.get(link).status_code == 404
    assert bin.contents(team) == [project]
    with pytest.raises(InputError, match="in the bin"):
        lifecycle.start(project, owner)
    bin.restore(project, owner)
    assert run.evaluations.filter(status="ok").count() == solved
    lifecycle.resume(run)
    assert drive(run).state == Run.State.FINISHED and run.evaluations.filter(status="ok").count() == 20


def test_the_audit_log_says_who_did_what_and_not_what_changed_nothing(team, owner, make_project):
    project = make_project()
    run = lifecycle.start(project, owner)
    for _ in range(2):
        lifecycle.pause(run, user=owner)
    lifecycle.extend(run, 30, owner)
    steering.set_excluded(drive(run), 2, True, owner)
    projects.update(project, project.problem.replace(description="New"), None, owner)
    assert [f"{line}: {line.subject}" for line in team.audit_log.reverse()] == [
        "owner started the run: test / Run 1",
        "owner paused the run: test / Run 1",
        "owner set budget to 30: test / Run 1",
        "owner resumed the run: test / Run 1",
        "owner excluded evaluation 2: test / Run 1",
        "owner changed the problem's description: test",
    ]


def test_notes_and_the_shortlist_reach_open_pages_and_only_author_or_owner_deletes(team, owner, make_project):
    run = drive(lifecycle.start(make_project(), None))
    ada, eve = (join(team, name, Role.EDITOR).user for name in ("ada", "eve"))
    cursor = events.cursor(run.pk)
    note = notes.add(run, ada, "Thin at the tip", evaluation=4)
    for _ in range(2):
        notes.set_shortlisted(run, 4, True, eve)
    assert notes.shortlist(run) == [4]
    assert events.since(run.pk, cursor) == events.Changes(cursor + 2, {"notes": set()})
    with pytest.raises(InputError, match="no evaluation 99"):
        notes.add(run, ada, "?", evaluation=99)
    with pytest.raises(PermissionDenied):
        notes.remove(note, eve)
    notes.remove(note, owner)
    assert not run.notes.exists()
