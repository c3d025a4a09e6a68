"""Stored maps, of a run's generations or of anyone's data."""

import io
import uuid

import numpy as np
from django.conf import settings
from django.db import models
from django.urls import reverse

from optserver.core.arrays import Matrix
from optserver.runs.models.run import Run
from optserver.teams.models import Role, Team, Visitor


class DatasetQuerySet(models.QuerySet["Dataset"]):
    def visible_to(self, user: Visitor) -> "DatasetQuerySet":
        return self.filter(team__in=Team.objects.with_role(user, Role.VIEWER), deleted_at=None)


class Dataset(models.Model):
    """Data to map that no run made: an uploaded table or matrix, or the populations of an outside algorithm."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    team = models.ForeignKey(Team, models.CASCADE, related_name="datasets")
    name = models.CharField(max_length=200)
    note = models.TextField(blank=True, help_text="How an upload was read")
    is_stream = models.BooleanField(default=False)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    deleted_at = models.DateTimeField(null=True)

    objects = DatasetQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("dataset", args=[self.pk])

    @property
    def title(self) -> str:
        return self.name


class DatasetGeneration(models.Model):
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="generations", db_index=False)
    number = models.PositiveIntegerField()
    size = models.PositiveIntegerField()
    metric = models.CharField(max_length=10)
    ids = models.JSONField(help_text="Text for each member; may be empty")
    columns = models.JSONField(help_text="To colour by: pairs of a name and a value for each member")
    stored = models.BinaryField(help_text="Features or distances, in NumPy's file format")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "number"], name="dataset_generation_number")]

    def __str__(self) -> str:
        return f"Generation {self.number}"

    @property
    def features(self) -> Matrix:
        return np.load(io.BytesIO(self.stored))

    @features.setter
    def features(self, features: Matrix) -> None:
        np.save(file := io.BytesIO(), features)
        self.stored = file.getvalue()


class MapFrame(models.Model):
    """The map of one generation. All of it can be computed again."""

    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="map_frames", db_index=False)
    dataset = models.ForeignKey(Dataset, models.CASCADE, null=True, related_name="map_frames", db_index=False)
    series = models.CharField(max_length=300, help_text="What was mapped, by which distance and energy")
    generation = models.PositiveIntegerField()
    is_final = models.BooleanField(help_text="Whether its generation can no longer change")
    digest = models.CharField(max_length=64, help_text="Of the members that it shows")
    drawing = models.JSONField(help_text="Points, species and measures, as pages get them")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run", "series", "generation"], name="run_frame"),
            models.UniqueConstraint(fields=["dataset", "series", "generation"], name="dataset_frame"),
        ]

    def __str__(self) -> str:
        return f"{self.series}, generation {self.generation}"
