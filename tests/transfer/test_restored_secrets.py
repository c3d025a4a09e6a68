from optserver.access import sharing
from optserver.dispatch import worker_status
from optserver.runs import lifecycle
from optserver.teams import accounts, members
from optserver.teams.models import ApiToken, Role, WorkerToken
from optserver.transfer import restored_secrets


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
