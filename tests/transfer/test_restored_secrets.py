import io
import json

import pytest
from django.db import connection

from optserver.access import sharing
from optserver.cli import startup
from optserver.core.errors import InputError
from optserver.dispatch import worker_status
from optserver.formats.zip_file import write_zip
from optserver.runs import lifecycle
from optserver.teams import accounts, members
from optserver.teams.models import ApiToken, Role, WorkerToken
from optserver.transfer import backup, restored_secrets


def test_every_token_and_link_that_somebody_was_shown_is_named_and_can_be_revoked(team, owner, make_project, client):
    client.force_login(owner)
    ApiToken.issue(user=owner, name="laptop")
    worker_status.issue_token(team, "cluster", owner)
    servers_own, _ = WorkerToken.issue(name="local slots")
    members.invite(team, Role.VIEWER, "", owner)
    sharing.share(lifecycle.start(make_project(), None), "Customer", None, owner)
    accounts.reset_path(owner), accounts.first_login_path()
    assert restored_secrets.describe_all() == [
        "API token 'laptop' of owner",
        "worker token 'cluster' of Aero",
        "invitation to Aero",
        "share link 'Customer' to run 1 of test",
        "password reset link of owner",
        "login link of admin",
    ]
    restored_secrets.revoke_all()
    assert restored_secrets.describe_all() == [] and list(WorkerToken.objects.all()) == [servers_own]
    assert "_auth_user_id" not in client.session


@pytest.mark.parametrize("keep_tokens", [False, True])
def test_the_next_command_revokes_them_if_a_restore_ended_just_after_loading(
    owner, keep_tokens, monkeypatch, settings, tmp_path
):
    def count_after_next_command():
        startup.open_data(None)
        return ApiToken.objects.count()

    settings.DATA_FOLDER = tmp_path
    monkeypatch.setattr(startup, "set_up_django", lambda *_: None)
    index = json.dumps({"format": backup.FORMAT, "engine": connection.vendor, "migrations": []}).encode()
    saved = b"".join(write_zip([(backup.INDEX, [index]), (backup.DATABASE, [b""])]))
    ApiToken.issue(user=owner, name="laptop")
    with pytest.raises(InputError, match="cannot be restored over the data"):
        backup.restore(io.BytesIO(saved), keep_tokens)
    assert count_after_next_command() == 1

    monkeypatch.setattr(backup, "_has_data", lambda: False)
    monkeypatch.setattr(backup, "_load", lambda _: None)  # the test's own database stands for the loaded one
    backup.restore(io.BytesIO(saved), keep_tokens)
    assert count_after_next_command() == keep_tokens
    ApiToken.issue(user=owner, name="made since")
    assert count_after_next_command() == keep_tokens + 1
