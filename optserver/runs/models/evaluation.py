import uuid

import numpy as np
from django.db import models
from django.urls import reverse
from django.utils import timezone
from numpy.typing import ArrayLike

from optserver.core.arrays import Floats
from optserver.runs.models.run import Run
from optserver.runs.models.worker import Worker

_MAY_START = models.Q(run__state=Run.State.RUNNING) | models.Q(requested=True, held=False)


def pack(numbers: ArrayLike) -> bytes:
    """Numbers as stored: every bit is kept on any database, and a whole run loads in one call."""
    return np.asarray(numbers, "<f8").tobytes()


def unpack(stored: bytes | memoryview) -> Floats:
    return np.frombuffer(stored, "<f8")


class EvaluationQuerySet(models.QuerySet["Evaluation"]):
    def wanted(self) -> "EvaluationQuerySet":
        """Those that are being solved, or may start now: all of a running run's, and requests that no pause holds."""
        return self.filter(_MAY_START | models.Q(status=Evaluation.Status.RUNNING), status__in=Evaluation.OPEN)

    def claimable(self) -> "EvaluationQuerySet":
        """Those that a worker may start now, or of which it may start a case."""
        is_waiting = models.Q(status=Evaluation.Status.QUEUED) | models.Q(has_waiting_case=True)
        is_due = models.Q(not_before=None) | models.Q(not_before__lte=timezone.now())
        return self.filter(_MAY_START, is_waiting, is_due, status__in=Evaluation.OPEN)

    def own(self) -> "EvaluationQuerySet":
        """Those that cost budget."""
        return self.exclude(origin=Evaluation.Origin.EARLIER)

    def sum_costs(self) -> float:
        """What they count against the budget."""
        return self.own().aggregate(total=models.Sum("cost", default=0.0))["total"]

    def resumable(self) -> "EvaluationQuerySet":
        """Cancelled with their run. One that a user stopped by itself has a reason, and stays stopped."""
        return self.filter(status=Evaluation.Status.CANCELLED, reason="")


class EvaluationManager(models.Manager["Evaluation"]):
    def get_queryset(self) -> EvaluationQuerySet:
        return EvaluationQuerySet(self.model, using=self._db).defer("outputs", "other_outputs")


class Evaluation(models.Model):
    """One design given to the solver. During a retry it keeps the `reason` and `finished_at` of its last end."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        OK = "ok"
        FAILED = "failed"
        CANCELLED = "cancelled"
        PRUNED = "pruned"

    class Origin(models.TextChoices):
        SEARCH = "search"
        BASELINE = "baseline"
        USER = "user"
        EARLIER = "earlier"  # imported, or from the run continued: costs no budget

    OPEN = (Status.QUEUED, Status.RUNNING)

    run = models.ForeignKey(Run, models.CASCADE, related_name="evaluations", db_index=False)
    number = models.PositiveIntegerField(help_text="From 1, without gaps: its row in the algorithm's history, plus 1")
    generation = models.PositiveIntegerField(help_text="0 before the first")
    origin = models.CharField(max_length=10, choices=Origin, default=Origin.SEARCH)
    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    fidelity = models.PositiveSmallIntegerField(default=0, help_text="0 is the last level, 1 the one before it")
    cost = models.FloatField(
        default=1, help_text="In whole solves of the last level; an earlier result's is not counted"
    )
    excluded = models.BooleanField(default=False, help_text="By a user: on no front, and not learned from")
    requested = models.BooleanField(default=False, help_text="By a user, so it is solved even if the search is over")
    held = models.BooleanField(default=False, help_text="A request that was open when its run was paused")
    failures = models.PositiveSmallIntegerField(default=0, help_text="Failed attempts, against the solver's retries")
    expiries = models.PositiveSmallIntegerField(default=0, help_text="Leases that ran out")
    not_before = models.DateTimeField(null=True, help_text="When its next attempt may start")
    seconds = models.FloatField(null=True)
    finished_at = models.DateTimeField(null=True)
    reason = models.TextField(blank=True)
    values = models.BinaryField(null=True, help_text="Packed, as Problem.output_names, in the user's signs")
    predicted = models.BinaryField(null=True, help_text="Packed objectives, in the user's signs")
    pruning = models.JSONField(null=True, help_text="The share that it ran, and its extrapolated values")
    point = models.BinaryField(help_text="Packed, as Problem.point")
    suggested = models.BinaryField(null=True, help_text="The point before people changed it, in a manual run")
    outputs = models.JSONField(null=True, help_text="All that the solver returned; with cases, as case.name")
    other_outputs = models.JSONField(null=True, help_text="Its numbers that are not in values; quick to load")
    cases = models.JSONField(null=True, help_text="How each case stands, by its name; see runs/solves.py")
    has_waiting_case = models.BooleanField(default=False, help_text="While it is running: a case needs a slot")

    objects = EvaluationManager.from_queryset(EvaluationQuerySet)()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="evaluation_number")]
        indexes = [
            models.Index(fields=["status", "run", "number"], name="evaluation_status"),
            models.Index(fields=["run", "generation"], name="evaluation_generation"),
        ]

    def __str__(self) -> str:
        return f"Evaluation {self.number}"

    def get_absolute_url(self) -> str:
        return reverse("evaluation", args=[self.run_id, self.number])

    def status_without_attempt(self, run: Run) -> "Evaluation.Status":
        """What an open evaluation becomes when its attempt brings no result."""
        if not run.has_ended or (self.requested and not self.held):
            return self.Status.QUEUED
        if self.pruning:
            return self.Status.PRUNED
        return self.Status.FAILED if self.finished_at else self.Status.CANCELLED


class Attempt(models.Model):
    """A worker's lease on an evaluation, and what came of it."""

    class State(models.TextChoices):
        LEASED = "leased"
        OK = "ok"
        FAILED = "failed"
        EXPIRED = "expired"
        RELEASED = "released"  # given back, or no longer wanted
        DEFERRED = "deferred"  # its solver said to try later
        PRUNED = "pruned"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    evaluation = models.ForeignKey(Evaluation, models.CASCADE, related_name="attempts")
    case = models.CharField(max_length=200, blank=True, help_text="The name of the one case that it solves")
    worker = models.ForeignKey(Worker, models.SET_NULL, null=True, related_name="attempts")
    worker_name = models.CharField(max_length=200, blank=True)
    batch_job = models.CharField(max_length=200, blank=True, help_text="The id that a scheduler gave it")
    batch_wait = models.CharField(max_length=200, blank=True, help_text="Why that job waits, while it is leased")
    state = models.CharField(max_length=10, choices=State, default=State.LEASED, db_index=True)
    started_at = models.DateTimeField(default=timezone.now)
    renewed_at = models.DateTimeField(default=timezone.now, db_index=True)
    seconds = models.FloatField(null=True)
    exit_status = models.IntegerField(null=True)
    reason = models.TextField(blank=True)
    kept = models.JSONField(default=dict, help_text="Files that the project keeps: path to digest and size")
    log = models.TextField(blank=True)
    progress = models.JSONField(null=True, help_text="The latest that its solver showed; see runs/progress.py")
    late_outputs = models.JSONField(null=True, help_text="Outputs that came after another attempt's had won")
    doubted_outputs = models.JSONField(
        null=True, help_text="Of a failure that may be its worker's fault, until it counts"
    )

    class Meta:
        ordering = ["started_at"]

    def __str__(self) -> str:
        return f"{self.state} on {self.worker_name}"

    @property
    def subject(self) -> str:
        """What it solves, within its run: the evaluation's number, then a dot and the case if there is one."""
        return f"{self.evaluation.number}.{self.case}".removesuffix(".")
