"""What people add to a run for one another."""

from typing import Self

from django.conf import settings
from django.db import models
from django.utils import timezone

from optserver.runs.models.run import Run
from optserver.teams.models import Secret


class ShareLink(Secret):
    """Lets whoever holds it read one run."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="share_links")
    name = models.CharField(max_length=200, blank=True, help_text="Whom it is meant for")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return self.name or "Share link"

    @classmethod
    def valid(cls) -> models.QuerySet[Self]:
        """A disabled user must not get in by a link of their own making."""
        return super().valid().exclude(created_by__is_active=False)


class Note(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="notes")
    evaluation = models.PositiveIntegerField(null=True, help_text="Its number; none for a note on the run")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    author_name = models.CharField(max_length=150, help_text="Stays when the note moves to another server")
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["created_at", "pk"]

    def __str__(self) -> str:
        return self.text


class Shortlisted(models.Model):
    """A design on the run's shortlist."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="shortlist", db_index=False)
    evaluation = models.PositiveIntegerField(help_text="Its number")

    class Meta:
        ordering = ["evaluation"]
        constraints = [models.UniqueConstraint(fields=["run", "evaluation"], name="shortlisted_once")]

    def __str__(self) -> str:
        return f"Evaluation {self.evaluation}"
