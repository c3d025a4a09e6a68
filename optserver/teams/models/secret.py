"""What every token and link has in common."""

from datetime import timedelta
from typing import Any, Self

from django.db import models
from django.utils import timezone

from optserver.teams.secrets import digest, new_secret


class Secret(models.Model):
    """Stored as a hash, and revoked by deleting it."""

    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    @classmethod
    def issue(cls, lifetime: timedelta | None = None, **fields: Any) -> tuple[Self, str]:
        """A new one and its secret, which cannot be shown again."""
        secret = new_secret()
        expires_at = None if lifetime is None else timezone.now() + lifetime
        return cls._default_manager.create(digest=digest(secret), expires_at=expires_at, **fields), secret

    @classmethod
    def valid(cls) -> models.QuerySet[Self]:
        return cls._default_manager.filter(models.Q(expires_at=None) | models.Q(expires_at__gt=timezone.now()))

    @classmethod
    def find(cls, secret: str) -> Self | None:
        return cls.valid().filter(digest=digest(secret)).first()

    def use_up(self) -> bool:
        """Deletes it. Of two callers at once, only one is told True."""
        return type(self).valid().filter(pk=self.pk).delete()[0] > 0
