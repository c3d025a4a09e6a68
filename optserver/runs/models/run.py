import json
import uuid
from functools import lru_cache

import numpy as np
from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from optserver.core.arrays import Floats
from optserver.core.problem import Problem
from optserver.runs.models.project import Project
from optserver.teams.models import Role, Team, Visitor


class RunQuerySet(models.QuerySet["Run"]):
    """Look-ups that also authorize. None of them finds what is in the bin."""

    def with_role(self, user: Visitor, role: Role) -> "RunQuerySet":
        return self.outside_the_bin().filter(project__in=Project.objects.with_role(user, role))

    def visible_to(self, user: Visitor) -> "RunQuerySet":
        return self.with_role(user, Role.VIEWER)

    def outside_the_bin(self) -> "RunQuerySet":
        """A run goes to the bin with its study or its project too. It does not authorize."""
        return self.filter(deleted_at=None, study__deleted_at=None, project__deleted_at=None)

    def within(self, *scopes: uuid.UUID) -> "RunQuerySet":
        """By `Run.scope`. This one does not authorize, and does find what is in the bin."""
        return self.filter(models.Q(pk__in=scopes) | models.Q(study__in=scopes))

    def listed(self) -> "RunQuerySet":
        """Those that a project's list shows. It does not authorize."""
        return self.filter(deleted_at=None, study=None)


class RunManager(models.Manager["Run"]):
    def get_queryset(self) -> RunQuerySet:
        return RunQuerySet(self.model, using=self._db).defer("files")


class Run(models.Model):
    class State(models.TextChoices):
        RUNNING = "running"
        PAUSED = "paused"
        FINISHED = "finished"
        CANCELLED = "cancelled"
        FAILED = "failed"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="runs")
    number = models.PositiveIntegerField(help_text="Within the project")
    name = models.CharField(max_length=200, blank=True)
    is_trial = models.BooleanField(default=False, help_text="One design, tried by hand")
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+", help_text="The run continued")
    state = models.CharField(max_length=10, choices=State, default=State.RUNNING, db_index=True)
    message = models.TextField(blank=True, help_text="Why it is in this state")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    seconds = models.FloatField(default=0, help_text="Running time, without pauses and downtime")
    deleted_at = models.DateTimeField(null=True)
    revision = models.PositiveIntegerField(default=0, help_text="Rises when a user changes settings or history")
    forgiven = models.PositiveIntegerField(default=0, help_text="Failures before the last resume")
    deferred_since = models.DateTimeField(null=True, help_text="Since when its solvers have only said to try later")
    owned = models.BooleanField(default=False, help_text="Advanced by `optserver run`, not by the server")
    study = models.ForeignKey("runs.Study", models.CASCADE, null=True, related_name="runs")
    place = models.PositiveIntegerField(default=0, help_text="Within its study")
    waiting = models.BooleanField(default=False, help_text="For its turn in its study")
    definition = models.TextField(help_text="The run's own copy of the problem as JSON, with targets read")
    files = models.JSONField(default=dict, help_text="Its snapshot: path to digest, size and run bit")

    objects = RunManager.from_queryset(RunQuerySet)()

    class Meta:
        ordering = ["-created_at"]
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="run_number")]
        indexes = [models.Index(fields=["study"], condition=models.Q(waiting=True), name="run_waiting")]

    def __str__(self) -> str:
        return self.name or f"{'Trial' if self.is_trial else 'Run'} {self.number}"

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @property
    def team(self) -> Team:
        return self.project.team

    @property
    def title(self) -> str:
        """Its name after its project's."""
        return f"{self.project} / {self}"

    is_for_guest = False  # of this object alone: see runs/guests.py

    @property
    def problem(self) -> Problem:
        """With the run's settings as `problem.run`."""
        return _parse_problem(self.definition)

    @problem.setter
    def problem(self, problem: Problem) -> None:
        self.definition = json.dumps(problem.to_dict())

    @property
    def scope(self) -> uuid.UUID:
        """What a command owns when it advances the run: its study, or else the run itself."""
        return self.study_id or self.pk

    @property
    def has_ended(self) -> bool:
        return self.state not in (self.State.RUNNING, self.State.PAUSED)


@lru_cache(maxsize=256)
def _parse_problem(definition: str) -> Problem:
    return Problem.from_dict(json.loads(definition))


class Checkpoint(models.Model):
    """The algorithm's state after the run's last step, and the coordinator's lease on the run."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="checkpoint")
    steps = models.PositiveIntegerField(default=0)
    holder = models.UUIDField(null=True)
    held_until = models.DateTimeField(default=timezone.now)
    state = models.BinaryField(null=True)

    def __str__(self) -> str:
        return f"step {self.steps}"


class Generation(models.Model):
    """One step of the algorithm; in a steady run, the steps that add up to one batch.

    Its population is its own evaluations, `members`, and the rows of `screened_unit`.
    """

    run = models.ForeignKey(Run, models.CASCADE, related_name="generations", db_index=False)
    number = models.PositiveIntegerField(help_text="From 1")
    screened_out = models.PositiveIntegerField(default=0)
    repeated = models.PositiveIntegerField(default=0)
    notice = models.TextField(blank=True)
    importance = models.JSONField(null=True, help_text="Learned: a list for each objective, a share for each variable")
    members = models.JSONField(default=list, help_text="Numbers of earlier evaluations; one may stand several times")
    screened = models.BinaryField(default=b"", help_text="float32 unit vectors, known by prediction only")
    screened_predicted = models.BinaryField(default=b"", help_text="float64 objectives, in the user's signs")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="generation_number")]

    def __str__(self) -> str:
        return f"Generation {self.number}"

    def screened_unit(self, dim: int) -> Floats:
        return np.frombuffer(self.screened, "<f4").reshape(-1, max(dim, 1)).astype(float)


class Event(models.Model):
    """Says what changed; the rows themselves say how they stand now. See runs/events.py."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="events", db_index=False)
    number = models.PositiveBigIntegerField()
    kind = models.CharField(max_length=20)
    subjects = models.JSONField(default=list)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="event_number")]

    def __str__(self) -> str:
        return f"{self.number}: {self.kind}"
