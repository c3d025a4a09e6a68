import uuid
from functools import cached_property

from django.conf import settings
from django.db import models
from django.urls import reverse

from optserver.core.problem import Problem
from optserver.runs.models.fields import OrderedJSONField
from optserver.teams.models import Role, Team, Visitor


class ProjectQuerySet(models.QuerySet["Project"]):
    """Look-ups that also authorize. None of them finds what is in the bin."""

    def with_role(self, user: Visitor, role: Role) -> "ProjectQuerySet":
        return self.filter(team__in=Team.objects.with_role(user, role), deleted_at=None)

    def visible_to(self, user: Visitor) -> "ProjectQuerySet":
        return self.with_role(user, Role.VIEWER)


class Project(models.Model):
    """A problem, its files and its runs."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    team = models.ForeignKey(Team, models.PROTECT, related_name="projects")
    name = models.CharField(max_length=200)
    source = models.TextField(blank=True, help_text="The problem file's path, for a project of `optserver run`")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    deleted_at = models.DateTimeField(null=True)
    last_run_number = models.PositiveIntegerField(default=0, help_text="So that an erased run's is not used again")
    definition = OrderedJSONField(help_text="The problem's keys; targets may still be paths")
    files = models.JSONField(default=dict, help_text="Path to digest, size and run bit")

    objects = ProjectQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("project", args=[self.pk])

    @property
    def title(self) -> str:
        return self.name

    @cached_property
    def problem(self) -> Problem:
        return Problem.from_dict(self.definition)
