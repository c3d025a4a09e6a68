from optserver.teams.models.audit_entry import AuditEntry
from optserver.teams.models.links import Invitation, LoginLink, ResetLink
from optserver.teams.models.login_attempt import LoginAttempt
from optserver.teams.models.secret import Secret
from optserver.teams.models.sent_form import SentForm
from optserver.teams.models.team import Membership, Role, Team, Visitor
from optserver.teams.models.tokens import ApiToken, WorkerToken

__all__ = [
    "ApiToken",
    "AuditEntry",
    "Invitation",
    "LoginAttempt",
    "LoginLink",
    "Membership",
    "ResetLink",
    "Role",
    "Secret",
    "SentForm",
    "Team",
    "Visitor",
    "WorkerToken",
]
