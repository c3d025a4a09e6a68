import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.test import Client
from django.urls import reverse
from django.utils import timezone
from typer.testing import CliRunner

from optserver.access import rights, sharing
from optserver.cli.main import app
from optserver.runs import lifecycle
from optserver.teams import accounts
from optserver.teams.models import ApiToken, LoginAttempt, LoginLink, Role, Team
from optserver.web.forms.accounts import SignUpForm

PASSWORD = "correct horse battery"
NEW = {"new_password1": "a different staple", "new_password2": "a different staple"}


@pytest.fixture
def ada(db):
    return User.objects.create_user("ada", password=PASSWORD)


def is_logged_in(client):
    return client.get(reverse("account")).status_code == 200


def logged_in(user):
    client = Client()
    client.force_login(user)
    return client


def log_in(password, address="127.0.0.1", **more):
    return Client().post(reverse("login"), {"username": "ada", "password": password, **more}, REMOTE_ADDR=address)


def test_the_first_user_has_no_password_and_only_the_latest_link_logs_in_once(db):
    stale, path = accounts.first_login_path(), accounts.first_login_path()
    user = User.objects.get()
    assert user.is_superuser and not user.has_usable_password() and Team.objects.count() == 1
    assert path.split("/")[2] not in str(LoginLink.objects.values().get())
    for link, works in ((stale, False), (path, True), (path, False)):
        (client := Client()).get(link)
        assert is_logged_in(client) == works


def test_setting_a_password_ends_the_login_links(db):
    path = accounts.first_login_path()
    logged_in(accounts.first_user()).post(reverse("account"), NEW)
    assert Client().get(path).status_code == 404
    assert accounts.first_login_path() is None and not LoginLink.objects.exists()


@pytest.mark.parametrize(("name", "typed"), [("Vera", "vera"), ("émile", "ÉMILE")])
def test_a_name_matches_in_any_letter_case(db, name, typed):
    User.objects.create_user(name, password=PASSWORD)
    assert log_in(PASSWORD, username=typed).status_code == 302
    assert SignUpForm({"username": typed, "password1": PASSWORD, "password2": PASSWORD}).has_error("username")


def test_spellings_share_the_limit_and_a_reset_clears_it(ada, client):
    spellings = ("ada", "Ada", "aDa", "adA", "ADA", "ADa")
    assert [log_in("guess", username=name).status_code for name in spellings] == [200] * 5 + [429]
    client.post(accounts.reset_path(ada), NEW)
    assert log_in(NEW["new_password1"]).status_code == 302


def test_logging_in_clears_away_expired_sessions(ada):
    Session.objects.create(session_key="old", expire_date=timezone.now() - timedelta(seconds=1))
    log_in(PASSWORD)
    assert [session.expire_date > timezone.now() for session in Session.objects.all()] == [True]


def test_a_login_link_expires(db, client):
    path = accounts.first_login_path()
    LoginLink.objects.update(expires_at=timezone.now())
    assert "no longer works" in client.get(path).text
    assert not is_logged_in(client)


def test_guessing_is_stopped_for_a_while_without_locking_the_user_out_elsewhere(ada):
    assert [log_in("guess").status_code for _ in range(6)] == [200] * 5 + [429]
    assert log_in(PASSWORD).status_code == 429
    assert log_in(PASSWORD, address="127.0.0.2").status_code == 302
    LoginAttempt.objects.update(at=timezone.now() - timedelta(minutes=11))
    assert log_in(PASSWORD).status_code == 302


def test_guessing_from_many_addresses_is_stopped_too(ada):
    assert [log_in("guess", f"127.0.1.{k}").status_code for k in range(51)] == [200] * 50 + [429]


def test_login_leads_back_to_the_page_but_never_to_another_site(ada):
    assert log_in(PASSWORD, next="/account/").url == "/account/"
    assert log_in(PASSWORD, next="https://elsewhere.example/").url == "/"


def test_changing_a_password_takes_the_old_one_and_ends_other_sessions(ada):
    here, elsewhere = logged_in(ada), logged_in(ada)
    here.post(reverse("account"), NEW | {"old_password": "wrong"})
    assert is_logged_in(elsewhere)
    here.post(reverse("account"), NEW | {"old_password": PASSWORD})
    assert is_logged_in(here) and not is_logged_in(elsewhere)
    assert log_in(NEW["new_password1"]).status_code == 302


def test_a_reset_link_survives_a_preview_and_a_weak_password_and_then_works_once(ada, client):
    old_session, path = logged_in(ada), accounts.reset_path(ada)
    Client().get(path)
    assert "too short" in client.post(path, {"new_password1": "abc", "new_password2": "abc"}).text
    client.post(path, NEW)
    assert is_logged_in(client) and not is_logged_in(old_session)
    assert Client().post(path, NEW).status_code == 404


def test_the_command_prints_a_reset_link(ada, client, monkeypatch):
    monkeypatch.setattr("optserver.cli.password.open_data", lambda data: None)  # the test's database is open
    assert "did you mean 'ada'" in CliRunner().invoke(app, ["reset-password", "adda"]).output
    client.post(CliRunner().invoke(app, ["reset-password", "ada"]).output.split()[-1], NEW)
    assert is_logged_in(client)


def test_a_token_is_shown_once_and_works_until_it_is_revoked(ada):
    client = logged_in(ada)
    page = client.post(reverse("token-create"), {"name": "laptop"}, follow=True)
    secret = re.search(r'id="secret".* value="(.+)"', page.text)[1]
    assert "no-store" in page["Cache-Control"] and secret not in client.get(reverse("account")).text
    assert ApiToken.user_of(secret) == ada
    client.post(reverse("token-revoke", args=[ada.api_tokens.get().pk]))
    assert ApiToken.user_of(secret) is None


def test_a_disabled_account_gets_in_by_no_way_and_loses_its_share_links(ada, team, make_project):
    team.memberships.create(user=ada, role=Role.EDITOR)
    _, share_link = sharing.share(lifecycle.start(make_project(), None), "", None, ada)
    session, (_, token), path = logged_in(ada), ApiToken.issue(user=ada, name="t"), accounts.reset_path(ada)
    rights.set_active(ada, False, accounts.first_user())
    assert not is_logged_in(session) and ApiToken.user_of(token) is None
    assert log_in(PASSWORD).status_code == 200 and Client().get(path).status_code == 404
    assert Client().get(share_link).status_code == 404
    rights.set_active(ada, True, accounts.first_user())
    assert log_in(PASSWORD).status_code == 302 and Client().get(share_link).status_code == 404


def test_an_unknown_host_and_a_crash_get_a_page_that_says_what_to_do(ada, monkeypatch):
    client = logged_in(ada)
    assert "OPTSERVER_HOSTS" in client.get("/", headers={"host": "unknown.example"}).text
    client.raise_request_exception = False
    monkeypatch.setattr("optserver.transfer.examples.by_name", lambda: 1 / 0)
    page = client.get("/")
    assert page.status_code == 500 and "log has the details" in page.text and "ZeroDivision" not in page.text


def test_pages_forbid_inline_code_and_forms_from_elsewhere(ada):
    client = Client(enforce_csrf_checks=True)
    client.force_login(ada)
    for path in ("/", "/no-such-page/"):
        policy = client.get(path)["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
    assert client.post(reverse("token-create"), {"name": "x"}).status_code == 403
