"""One run in a coordinator's memory: its history, kept up with the database, and its next step."""

import math
import time
from collections.abc import Collection

import numpy as np
from django.db.models import Q

from optserver.core import gate
from optserver.core.arrays import Ints
from optserver.core.history import Outcome
from optserver.core.search.engine import Search, Step
from optserver.core.settings import SEEDED_BATCH
from optserver.core.stopping import HOPELESS, stop_reason
from optserver.runs import events, lifecycle, results
from optserver.runs.models import Attempt, Checkpoint, Evaluation, Generation, Run
from optserver.runs.models.evaluation import pack
from optserver.storage import wakeups

Status = Evaluation.Status


class Stale(Exception):
    """A user or another coordinator has changed the run since it was read."""


class Stepper:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._search = Search(run.problem, run.problem.run)
        checkpoint = Checkpoint.objects.get(run=run)
        self._steps = checkpoint.steps
        if checkpoint.state:
            self._search.restore(bytes(checkpoint.state))
        self._generation = run.generations.order_by("-number").first()
        self._generation_size = run.evaluations.filter(generation=self._last_generation).count()
        self._step_seconds, self._solver_seconds = 0.0, math.inf
        self._exhausted = False
        stored = results.load(run)
        self._earlier_rows = np.flatnonzero(~stored.own)
        self._search.history.add(stored.points, cost=stored.own.astype(float))
        self._open: set[int] = set()
        self._learn(stored)

    @property
    def _last_generation(self) -> int:
        return self._generation.number if self._generation else 0

    def advance(self, still_open: Collection[int], slots: int) -> None:
        """Learns what has finished, then ends the run or takes a step if either is due.

        `still_open` numbers its queued and running evaluations; `slots` is how many it could use at once.
        """
        if finished := self._open.difference(still_open):
            self._learn(results.load(self.run, finished))
        settings, history = self._search.settings, self._search.history
        failed, most_failures = self._failed_without_success(), self.run.forgiven + HOPELESS
        spent = self._exhausted or not self._search.budget_left
        # A failure often takes seconds and a success hours, so none counts before the designs ahead of it are in.
        is_hopeless = (failed < min(self._open, default=math.inf)).sum() >= most_failures
        if is_hopeless or (spent and not self._open and not history.ok.any()):
            self._end(Run.State.FAILED, self._why_nothing_succeeded(failed))
        elif spent and not self._open:
            self._end(Run.State.FINISHED, "No new design is left." if self._exhausted else "The budget is used up.")
        elif reason := self._stop_reason():
            if not self._has_requests():
                self._end(Run.State.FINISHED, f"Stopped, as {reason}.")
        elif not spent and len(failed) < most_failures and (slots or settings.batch or settings.seed is not None):
            batch = settings.batch_for(slots)
            if settings.is_steady and (count := batch + self._lead(batch) - len(self._open)) > 0:
                self._step(count, generation_size=max(batch, SEEDED_BATCH))
            elif not settings.is_steady and not self._open:
                self._step(batch, generation_size=0)

    def _failed_without_success(self) -> Ints:
        """The numbers of its own failures, until one of its own succeeds. Earlier results say nothing of the solver."""
        ok, failed = self._search.history.ok, self._search.history.failed
        ok[self._earlier_rows] = failed[self._earlier_rows] = False
        return np.flatnonzero(failed & ~ok.any()) + 1

    def _has_requests(self) -> bool:
        """Whether a user's own design or a retry still waits: a stopping rule ends the search, not those."""
        asked = Q(origin=Evaluation.Origin.USER) | Q(attempts__state=Attempt.State.FAILED)
        return self.run.evaluations.filter(asked, status=Status.QUEUED).exists()

    def _stop_reason(self) -> str:
        """Results count only once their generation is whole, or a seed would not decide where a run stops."""
        settings = self._search.settings
        if self._open and not settings.is_steady:
            settings = settings.model_copy(update={"stop_at_value": None, "stop_when_stalled": None})
        return stop_reason(self._search.problem, settings, self._search.history, self.run.seconds)

    def _lead(self, batch: int) -> int:
        """Designs to keep ready, so that no slot idles through a step; none when the solver is slow by comparison."""
        return min(round(3 * batch * self._step_seconds / self._solver_seconds), batch)

    def _learn(self, found: results.Results) -> None:
        history, problem, rows = self._search.history, self._search.problem, found.numbers - 1
        ok = found.ok & ~found.excluded
        is_open = np.isin(found.statuses, [status.value for status in Evaluation.OPEN])
        history.succeed(rows[ok], found.values[ok])
        history.close(rows[found.failed & ~found.excluded], Outcome.FAILED)
        history.close(rows[~is_open], Outcome.VOID)
        self._open = self._open.difference(found.numbers.tolist()).union(found.numbers[is_open].tolist())
        if history.residuals and ok.any():
            wanted = set(found.numbers[ok].tolist())
            stored = self.run.evaluations.filter(number__range=(min(wanted), max(wanted)))
            for number, outputs in stored.values_list("number", "outputs").iterator():
                if number in wanted:
                    history.record(number - 1, gate.judge(problem, outputs))
        if len(timed := found.seconds[found.seconds > 0]):
            self._solver_seconds = _smoothed(self._solver_seconds, float(timed.mean()))

    def _step(self, count: int, generation_size: int) -> None:
        """New designs, the algorithm's state and the events, in one transaction."""
        started = time.perf_counter()
        step = self._search.step(count)
        if not len(step.rows):
            self._exhausted = True
            wakeups.notify(wakeups.COORDINATOR)
            return
        if self._generation is None or self._generation_size >= generation_size:
            self._generation, self._generation_size = Generation(run=self.run, number=self._last_generation + 1), 0
        self._describe(self._generation, step)
        evaluations, state = self._evaluations(step), self._search.save()
        with events.locked(self.run.pk) as run:
            self._require_current(run)
            Checkpoint.objects.filter(run=run).update(steps=self._steps + 1, state=state)
            self._generation.save()
            Evaluation.objects.bulk_create(evaluations)
            events.publish(run, events.GENERATIONS, [self._generation.number])
            events.publish(run, events.EVALUATIONS, [evaluation.number for evaluation in evaluations])
            wakeups.notify(wakeups.WORK)
        self._steps += 1
        self._generation_size += len(evaluations)
        self._open.update(evaluation.number for evaluation in evaluations)
        self._step_seconds = _smoothed(self._step_seconds, time.perf_counter() - started)

    def _describe(self, generation: Generation, step: Step) -> None:
        proposal, problem, space = step.proposal, self._search.problem, self._search.space
        own = range(step.rows[0] - self._generation_size, step.rows[0])
        generation.members = [row + 1 for row in proposal.members.tolist() if row not in own]
        generation.screened_out += proposal.screened_out
        generation.repeated += proposal.repeated
        generation.notice = proposal.notice or generation.notice
        if proposal.screened is not None:
            generation.screened = proposal.screened.astype("<f4").tobytes()
            predicted = proposal.screened_predicted
            generation.screened_predicted = b"" if predicted is None else pack(predicted * problem.signs)
        if proposal.importance is not None:
            shares = np.zeros((len(problem.objectives), len(problem.variables)))
            shares[:, space.free] = np.nan_to_num(proposal.importance)
            generation.importance = shares.round(5).tolist()

    def _evaluations(self, step: Step) -> list[Evaluation]:
        predicted, points = step.proposal.predicted, self._search.history.points[step.rows]
        is_baseline = self._search.space.is_baseline(points)
        return [
            Evaluation(
                run=self.run,
                number=row + 1,
                generation=self._last_generation,
                origin=Evaluation.Origin.BASELINE if is_baseline[k] else Evaluation.Origin.SEARCH,
                point=pack(points[k]),
                predicted=None if predicted is None else pack(predicted[k] * self._search.problem.signs),
            )
            for k, row in enumerate(step.rows.tolist())
        ]

    def _end(self, state: Run.State, message: str) -> None:
        with events.locked(self.run.pk) as run:
            self._require_current(run)
            lifecycle.end(run, state, message)

    def _require_current(self, run: Run) -> None:
        steps = Checkpoint.objects.values_list("steps", flat=True).get(run=run)
        if (run.state, run.revision, steps) != (Run.State.RUNNING, self.run.revision, self._steps):
            raise Stale

    def _why_nothing_succeeded(self, failed: Ints) -> str:
        if not len(failed):
            return "No evaluation succeeded."
        first = self.run.evaluations.get(number=int(failed[0]))
        return f"No evaluation succeeded. Evaluation {first.number}: {first.reason}"


def _smoothed(average: float, latest: float) -> float:
    return 0.8 * average + 0.2 * latest if 0 < average < math.inf else latest
