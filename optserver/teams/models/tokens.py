"""Secrets with which programs sign in."""

from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from optserver.teams.models.secret import Secret
from optserver.teams.models.team import Team

USE_RESOLUTION = timedelta(minutes=1)  # noting every use would turn each read into a write


class WorkerToken(Secret):
    """Reaches one team's jobs. The server makes two other kinds for itself, and shows them to nobody:

    without a team, for its local slots; and with `only_run`, a `Run.scope`, for the workers of a command.
    """

    team = models.ForeignKey(Team, models.CASCADE, null=True, related_name="worker_tokens")
    only_run = models.UUIDField(null=True)
    name = models.CharField(max_length=200)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return self.name


class ApiToken(Secret):
    """May do all that its user may."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=200)
    used_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name

    @classmethod
    def user_of(cls, secret: str) -> User | None:
        token = cls.find(secret)
        if token is None or not token.user.is_active:
            return None
        if token.used_at is None or token.used_at < timezone.now() - USE_RESOLUTION:
            cls.objects.filter(pk=token.pk).update(used_at=timezone.now())
        return token.user
