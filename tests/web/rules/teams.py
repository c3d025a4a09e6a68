from django.contrib.auth.models import User

from optserver.access import bin, sharing
from optserver.runs import lifecycle
from optserver.teams import members
from optserver.teams.models import ApiToken, LoginLink, ResetLink, Role
from tests.web.rules import ADMINISTRATOR, EDITOR, OWNER, PUBLIC, USER, VIEWER, Rule

RULES = {
    "healthz": PUBLIC,
    "login": PUBLIC,
    "logout": PUBLIC,
    "login-link": Rule(PUBLIC, arguments={"secret": "{login_secret}"}),
    "password-reset": Rule(PUBLIC, arguments={"secret": "{reset_secret}"}),
    "invitation": Rule(PUBLIC, arguments={"secret": "{invitation_secret}"}),
    "share-link": Rule(PUBLIC, arguments={"secret": "{share_secret}"}),
    "account": USER,
    "token-create": Rule(USER, body={"name": "laptop"}),
    "token-revoke": Rule(frozenset({"viewer"}), arguments={"token_id": "{viewers_token_id}"}),
    "teams": USER,
    "team-create": Rule(ADMINISTRATOR, body={"name": "Crash"}),
    "team": VIEWER,
    "team-audit-log": VIEWER,
    "team-rename": Rule(OWNER, body={"name": "Crash"}),
    "invite": Rule(OWNER, body={"role": "owner"}),
    "uninvite": OWNER,
    "member-role": Rule(OWNER, body={"role": "owner"}),
    "member-remove": OWNER,
    "team-bin": OWNER,
    "bin-restore": OWNER,
    "bin-erase": Rule(OWNER, body={"thing": "{thing_id}"}),
    "project-delete": EDITOR,
    "project-move": OWNER,
    "run-delete": EDITOR,
    "run-share": EDITOR,
    "share-revoke": EDITOR,
    "people": ADMINISTRATOR,
    "person-code": Rule(ADMINISTRATOR, body={"granted": ""}),
    "person-administrator": Rule(ADMINISTRATOR, body={"granted": ""}),
    "person-active": ADMINISTRATOR,
    "person-reset": ADMINISTRATOR,
}


def arguments(world):
    bystander = User.objects.create_user("bystander")
    world.team.memberships.create(user=bystander, role=Role.VIEWER)
    invitation, invitation_path = members.invite(world.team, Role.VIEWER, "", world.owner)
    link, link_path = sharing.share(world.run, "", None, world.owner)
    bin.discard(binned := lifecycle.start(world.project, None), None)
    return {
        "user_id": bystander.pk,
        "invitation_id": invitation.pk,
        "link_id": link.pk,
        "thing_id": binned.pk,
        "viewers_token_id": ApiToken.issue(user=world.users["viewer"], name="spare")[0].pk,
        "login_secret": LoginLink.issue(user=bystander)[1],
        "reset_secret": ResetLink.issue(user=bystander)[1],
        "invitation_secret": invitation_path.split("/")[2],
        "share_secret": link_path.split("/")[2],
    }
