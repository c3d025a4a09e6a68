from django.db import models

from optserver.teams.models.team import Team


class AuditEntry(models.Model):
    """One entry of a team's audit log. It is plain text, so that it outlives what it speaks of."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="audit_log")
    who = models.CharField(max_length=150)
    what = models.TextField(help_text="Follows `who` in a sentence: paused the run")
    subject = models.TextField(blank=True, help_text="The project or run, by its name at the time")
    path = models.CharField(max_length=200, blank=True, help_text="The subject's page")
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]
        verbose_name_plural = "audit entries"

    def __str__(self) -> str:
        return f"{self.who} {self.what}"
