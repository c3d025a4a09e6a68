"""What a second send does, beyond the walk of every form in test_every_form_twice.py."""

import re
import socket
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.parse import urlencode

import httpx
import pytest
from django.db import connection
from django.test import Client
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from optserver.runs import lifecycle
from optserver.teams.models import SentForm
from tests.making import problem_dict
from tests.servers import Server, wait_for

KEY = {"idempotency-key": "one page"}


@pytest.fixture
def logged_in(client, owner):
    client.force_login(owner)
    return client


def test_an_action_counts_again_after_another_one_or_with_another_key(logged_in, team, make_project):
    run = lifecycle.start(make_project(), None)
    for action in ("pause", "pause", "resume", "pause"):
        logged_in.post(reverse("run-steer", args=[run.pk, action]), headers=KEY)
    assert [entry.what.split()[0] for entry in team.audit_log.reverse()] == ["paused", "resumed", "paused"]
    for key in ("a", "b", "b"):
        logged_in.post(
            reverse("project-start", args=[run.project_id]), {"run.budget": 5}, headers={"idempotency-key": key}
        )
    assert run.project.runs.count() == 3


def test_a_refused_send_can_be_tried_again(client, owner):
    script = KEY | {"accept": "application/json"}
    assert client.post(reverse("token-create"), {"name": "laptop"}, headers=script).status_code == 401
    client.force_login(owner)
    client.post(reverse("token-create"), {"name": "laptop"}, headers=script)
    assert owner.api_tokens.count() == 1


def test_a_new_token_is_nowhere_in_the_database_and_its_answer_is_soon_deleted(logged_in):
    made = logged_in.post(reverse("token-create"), {"name": "laptop"}, headers=KEY)
    cookie = made.cookies["new_secret"].value
    secret = re.search(r'id="secret".* value="(.+)"', logged_in.get(made.url).text)[1]
    with connection.cursor() as cursor:
        tables = connection.introspection.table_names()
        stored = str([cursor.execute(f"SELECT * FROM {table}").fetchall() for table in tables])
    assert "laptop" in stored and secret not in stored and cookie[:40] not in stored
    SentForm.objects.update(at=timezone.now() - timedelta(minutes=11))
    logged_in.post(reverse("token-create"), {"name": ""}, headers={"idempotency-key": "another page"})
    assert not SentForm.objects.exists()


def test_another_site_cannot_hand_a_visitor_the_answer_to_its_own_login(owner):
    owner.set_password("long enough 1")
    owner.save()
    fields = {"username": "owner", "password": "long enough 1", "csrfmiddlewaretoken": "a" * 64}
    assert "sessionid" in Client().post(reverse("login"), fields, headers={"origin": "http://testserver"}).cookies
    visitor = Client(enforce_csrf_checks=True)
    assert visitor.post(reverse("login"), fields, headers={"origin": "http://elsewhere.example"}).status_code == 403


@pytest.mark.django_db(transaction=True)  # whoever waits gives up its connection
def test_a_send_whose_first_was_cut_off_says_so_and_does_nothing(logged_in, owner, monkeypatch):
    logged_in.post(reverse("token-create"), {"name": "laptop"}, headers=KEY)
    SentForm.objects.update(answer=None)  # as a killed server leaves it
    monkeypatch.setattr("optserver.web.send_once.LONGEST_WAIT_SECONDS", 0.01)
    again = logged_in.post(reverse("token-create"), {"name": "laptop"}, headers=KEY)
    assert again.status_code == 409 and "Reload the page" in again.text
    assert owner.api_tokens.count() == 1


def read_form_key(page):
    return {"csrfmiddlewaretoken": re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page.text)[1]}


def check_sends_at_the_same_time(server):
    """Six sends make one team. Somebody who signs up hangs up on their first send, as a double click does."""
    name = uuid.uuid4().hex
    with httpx.Client(base_url=server.url, cookies={"sessionid": server.admin_session}, timeout=90) as admin:
        fields = read_form_key(admin.get("/account/")) | {"name": name}
        with ThreadPoolExecutor(6) as pool:
            answers = list(pool.map(lambda _: admin.post("/teams/new/", data=fields), range(6)))
        (team,) = {answer.headers["location"] for answer in answers}
        invited = admin.post(f"{team}invitations/", data=fields | {"role": "viewer"}, follow_redirects=True)
        path = re.search(r"/join/[\w-]+/", invited.text)[0]

        with httpx.Client(base_url=server.url, timeout=90) as newcomer:
            fields = read_form_key(newcomer.get(path))
            fields |= {"username": name, "password1": "long enough 1", "password2": "long enough 1"}
            head = newcomer.build_request("POST", path, data=fields).headers
            lines = [f"POST {path} HTTP/1.1", *map(": ".join, head.items()), "", urlencode(fields)]
            with socket.create_connection(("127.0.0.1", server.port)) as first:
                first.sendall("\r\n".join(lines).encode())
                newcomer.get("/healthz")  # the first send is now hashing the password
            wait_for(lambda: f"Role of {name}" in admin.get(team).text)
            assert f"You have joined {name}" in newcomer.post(path, data=fields, follow_redirects=True).text


def test_sends_that_come_at_the_same_time_act_once(tmp_path):
    with Server(tmp_path, workers=0) as server:
        check_sends_at_the_same_time(server)


def click_twice(page, button):
    """As a hand does it: at one place, whatever is there by the second click."""
    button.hover()
    for _ in range(2):
        page.mouse.down()
        page.mouse.up()
        page.wait_for_timeout(120)


def test_a_double_click_acts_once_and_coming_back_acts_again(page, server):
    problem = problem_dict(name=uuid.uuid4().hex, solver={"builtin": "rastrigin", "tags": ["absent"]})
    api = httpx.Client(base_url=f"{server.url}/api/v1", headers={"authorization": f"Bearer {server.admin_token}"})
    team = api.get("/teams").json()["items"][0]["id"]
    project = api.post(f"/teams/{team}/projects", json=problem).json()["id"]

    page.goto(f"/projects/{project}/")
    click_twice(page, page.get_by_role("button", name="Start", exact=True))
    click_twice(page, page.get_by_role("button", name="Pause"))
    expect(page.get_by_role("button", name="Resume")).to_be_visible()

    page.goto(f"/projects/{project}/studies/new/")
    page.get_by_label("Seeds").fill("1")
    for _ in range(2):
        click_twice(page, page.get_by_role("button", name="Start"))
        page.wait_for_url(re.compile(r"/studies/[0-9a-f-]{36}/"))
        page.go_back()

    entries = api.get(f"/teams/{team}/record").json()["items"]
    done = [entry["what"] for entry in reversed(entries) if entry["subject"].startswith(problem["name"])]
    assert done == ["created the project", "started the run", "paused the run", *["started the study"] * 2]
    api.delete(f"/projects/{project}")
    api.close()
