"""Personal tokens. No route takes a browser's session, so none needs a CSRF check."""

from uuid import UUID

from django.contrib.auth.models import User
from django.http import HttpRequest
from ninja.security import HttpBearer

from optserver.access import lookups
from optserver.runs.models import Run
from optserver.teams.models import ApiToken, Role


class UserRequest(HttpRequest):
    user: User


class PersonalToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        """Sets `request.user`, so that the pages' own look-ups in runs/access.py authorize the API too."""
        if (user := ApiToken.user_of(token)) is not None:
            request.user = user
        return user


def member_run(request: HttpRequest, run_id: UUID, role: Role = Role.VIEWER) -> Run:
    """A share link opens pages, never the API."""
    return lookups.run(request, run_id, role).run
