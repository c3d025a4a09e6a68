from datetime import timedelta

from django.conf import settings
from django.db import models
from django.utils import timezone

from optserver.runs.models.run import Run
from optserver.teams.models import WorkerToken


class WorkerQuerySet(models.QuerySet["Worker"]):
    def connected(self) -> "WorkerQuerySet":
        return self.filter(left=False, seen_at__gt=timezone.now() - timedelta(seconds=settings.LEASE_SECONDS))


class Worker(models.Model):
    """A process that runs solvers, as it last described itself."""

    id = models.UUIDField(primary_key=True)
    token = models.ForeignKey(WorkerToken, models.CASCADE, related_name="workers")
    name = models.CharField(max_length=200)
    backend = models.CharField(max_length=10)
    slots = models.PositiveIntegerField()
    tags = models.JSONField(default=list)
    draining = models.BooleanField(default=False)
    trouble = models.CharField(max_length=200, blank=True, help_text="What keeps it from running solvers")
    set_aside = models.JSONField(default=dict, help_text="Runs that it may not serve: id to its last failure there")
    left = models.BooleanField(default=False)
    joined_at = models.DateTimeField(default=timezone.now)
    seen_at = models.DateTimeField(default=timezone.now, db_index=True)

    objects = WorkerQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name


class WorkerHealth(models.Model):
    """How far a worker's failures on a run are believed. See dispatch/worker_health.py."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="worker_health", db_index=False)
    worker = models.ForeignKey(Worker, models.CASCADE, related_name="health")
    proven = models.BooleanField(default=False, help_text="It has succeeded on the run")
    streak = models.PositiveIntegerField(default=0, help_text="Unconfirmed failures since its last success")
    overturned = models.PositiveIntegerField(default=0, help_text="Of those, designs that another worker solved")
    doubts = models.JSONField(default=dict, help_text="Failures that do not count yet: evaluation number to lease")
    reason = models.TextField(blank=True, help_text="Of its last failure")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "worker"], name="standing_once")]

    def __str__(self) -> str:
        return f"{self.streak} failures in a row"
