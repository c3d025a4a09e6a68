import uuid
from functools import cached_property

from django.conf import settings
from django.db import models
from django.urls import reverse

from optserver.core.study_grid import Variant
from optserver.runs.models.project import Project
from optserver.teams.models import Team


class Study(models.Model):
    """A project repeated over seeds and a grid of settings. Its state is that of its runs; see runs/studies.py."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="studies")
    name = models.CharField(max_length=200)
    variant_pairs = models.JSONField(help_text="The points of its grid: for each, pairs of a key of [run] and a value")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    deleted_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-created_at"]
        verbose_name_plural = "studies"

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("study", args=[self.pk])

    @property
    def team(self) -> Team:
        return self.project.team

    @property
    def title(self) -> str:
        return f"{self.project}, {self}"

    @cached_property
    def variants(self) -> list[Variant]:
        return [dict(pairs) for pairs in self.variant_pairs]

    def settings_at(self, place: int) -> Variant:
        """Of the run with this `Run.place`. Seeds start at 1, and each goes through every variant before the next."""
        seed, variant = divmod(place, len(self.variants))
        return self.variants[variant] | {"seed": seed + 1}
