"""One run in a coordinator's memory: its history, kept up with the database, and its next step.

The history counts its rows from 0 and the database its evaluations from 1, so a row is a number less 1.
"""

import math
import time
from collections.abc import Callable, Collection
from functools import partial

import numpy as np

from optserver.coordinator.stopwatch import Stopwatch
from optserver.core import gate
from optserver.core.costs import CostMeter
from optserver.core.history import FULL_FIDELITY
from optserver.core.run_rules import HOPELESS, Confirm, End, Ending, Propose, RunState, choose_action
from optserver.core.search.engine import Search, Step
from optserver.core.settings import SEEDED_BATCH
from optserver.runs import events, lifecycle, replay, results
from optserver.runs.models import Checkpoint, Evaluation, Generation, Run
from optserver.runs.models.evaluation import pack, unpack
from optserver.storage import wakeups

MESSAGES = {
    Ending.BUDGET: lifecycle.BUDGET_USED,
    Ending.NO_NEW_DESIGN: "No new design is left.",
    Ending.STOPPING_RULE: "Stopped, as {}.",
}


class Stale(Exception):
    """A user or another coordinator has changed the run since it was read."""


class Stepper:
    def __init__(self, run: Run, stopwatch: Stopwatch | None = None) -> None:
        """One that replaces an outdated stepper goes on with its `stopwatch`."""
        self.run, self.stopwatch = run, stopwatch or Stopwatch(run)
        self._search = Search(run.problem, run.problem.run)
        checkpoint = Checkpoint.objects.get(run=run)
        self._steps = checkpoint.steps
        if checkpoint.state:
            self._search.restore(bytes(checkpoint.state))
        self._generation = run.generations.order_by("-number").first()
        self._generation_size = run.evaluations.filter(generation=self._last_generation).count()
        self._step_seconds, self._solver_seconds = 0.0, math.inf
        self._exhausted, self._meter = False, CostMeter(self._search.history)
        stored = results.load(run)
        replay.add_rows(self._search.history, stored)
        for number, suggested in run.evaluations.exclude(suggested=None).values_list("number", "suggested"):
            self._search.history.note_suggestion(number - 1, unpack(suggested or b""))
        self._learn_details(stored)

    @property
    def _last_generation(self) -> int:
        return self._generation.number if self._generation else 0

    def advance(self, still_open: Collection[int], slots: int) -> None:
        """Learns what has finished, then does what the run's rules say.

        `still_open` numbers its queued and running evaluations; `slots` is how many it could use at once.
        """
        awaited = np.flatnonzero(self._search.history.pending) + 1
        if finished := set(awaited.tolist()).difference(still_open):
            found = results.load(self.run, finished)
            replay.record_outcomes(self._search.history, found)
            self._learn_details(found)
        settings = self._search.settings
        batch = settings.batch_for(slots)
        state = RunState(
            self._search.problem,
            self._search.history,
            seconds=self.run.seconds + self.stopwatch.unsaved,
            batch=batch + self._count_spare_designs(batch) if settings.is_steady else batch,
            is_steady=settings.is_steady,
            is_exhausted=self._exhausted,
            most_failures=self.run.forgiven + HOPELESS,
        )
        if not state.problem.is_manual:  # it waits for weeks, and has no use for a write every second
            self.stopwatch.save_if_due()
        generation_size = max(batch, SEEDED_BATCH) if settings.is_steady else 0
        match choose_action(state):
            case End() as end:
                self._end(end, state)
            case Propose(count):
                self._step(partial(self._search.step, count), generation_size)
            case Confirm():
                self._step(self._search.confirm, generation_size)

    def _count_spare_designs(self, batch: int) -> int:
        """Designs to keep ready, so that no slot idles through a step; none when the solver is slow by comparison."""
        return min(round(3 * batch * self._step_seconds / self._solver_seconds), batch)

    def _learn_details(self, found: results.Results) -> None:
        """The curves of results, the ends of their lists, and how long the solver takes."""
        history, problem, ok = self._search.history, self._search.problem, found.succeeded & ~found.excluded
        if (history.residuals or history.has_two_limits) and ok.any():
            wanted = set(found.numbers[ok].tolist())
            stored = self.run.evaluations.filter(number__range=(min(wanted), max(wanted)))
            for number, outputs in stored.values_list("number", "outputs").iterator():
                if number in wanted:
                    verdict = gate.judge(problem, outputs, history.points[number - 1], is_earlier=True)
                    history.record(number - 1, verdict)
        self._measure_costs(found)
        if len(timed := found.seconds[found.seconds > 0]):
            self._solver_seconds = _smoothed(self._solver_seconds, float(timed.mean()))

    def _measure_costs(self, found: results.Results) -> None:
        history = self._search.history
        has_ended = ~history.pending[found.numbers - 1]
        if len(rows := self._meter.note(found.numbers[has_ended] - 1, found.seconds[has_ended])):
            costs = dict(zip((rows + 1).tolist(), history.costs[rows].tolist(), strict=True))
            with events.locked(self.run.pk) as run:
                for number, cost in costs.items():
                    run.evaluations.filter(number=number).update(cost=cost)
                events.publish(run, events.EVALUATIONS, costs)

    def _step(self, propose: Callable[[], Step], generation_size: int) -> None:
        """Stores new designs, the algorithm's state and the events, in one transaction.

        Steps share a generation until it holds `generation_size` designs.
        """
        started = time.perf_counter()
        step = propose()
        if not len(step.rows):
            self._exhausted = True
            wakeups.notify(wakeups.COORDINATOR)
            return
        if self._generation is None or self._generation_size >= generation_size:
            self._generation, self._generation_size = Generation(run=self.run, number=self._last_generation + 1), 0
        self._update_generation(self._generation, step)
        evaluations, state = self._make_evaluations(step), self._search.save()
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
        self._step_seconds = _smoothed(self._step_seconds, time.perf_counter() - started)

    def _update_generation(self, generation: Generation, step: Step) -> None:
        proposal, problem = step.proposal, self._search.problem
        own = range(step.rows[0] - self._generation_size, step.rows[0])
        generation.members = [row + 1 for row in proposal.members.tolist() if row not in own]
        generation.screened_out += proposal.screened_out
        generation.repeated += proposal.repeated
        generation.notice = proposal.notice or generation.notice
        if proposal.screened is not None:
            generation.screened = proposal.screened.astype("<f4").tobytes()
            predicted = proposal.screened_predicted
            generation.screened_predicted = b"" if predicted is None else pack(predicted * problem.signs)

    def _make_evaluations(self, step: Step) -> list[Evaluation]:
        history = self._search.history
        predicted, points = step.proposal.predicted, history.points[step.rows]
        is_baseline = self._search.space.is_baseline(points) & (history.fidelities[step.rows] == FULL_FIDELITY)
        return [
            Evaluation(
                run=self.run,
                number=row + 1,
                generation=self._last_generation,
                origin=Evaluation.Origin.BASELINE if is_baseline[k] else Evaluation.Origin.SEARCH,
                point=pack(points[k]),
                fidelity=int(history.fidelities[row]),
                cost=float(history.costs[row]),
                predicted=None if predicted is None else pack(predicted[k] * self._search.problem.signs),
            )
            for k, row in enumerate(step.rows.tolist())
        ]

    def _end(self, end: End, state: RunState) -> None:
        with events.locked(self.run.pk) as run:
            self._require_current(run)
            self.stopwatch.save()
            if end.ending is Ending.NO_SUCCESS:
                lifecycle.end(run, Run.State.FAILED, self._explain_failure(state))
            elif self._search.settings.is_plan and end.ending is not Ending.STOPPING_RULE:
                lifecycle.end(run, Run.State.FINISHED, "The plan is complete.")
            else:
                lifecycle.end(run, Run.State.FINISHED, MESSAGES[end.ending].format(end.reason))

    def _require_current(self, run: Run) -> None:
        steps = Checkpoint.objects.values_list("steps", flat=True).get(run=run)
        if (run.state, run.revision, steps) != (Run.State.RUNNING, self.run.revision, self._steps):
            raise Stale

    def _explain_failure(self, state: RunState) -> str:
        if not len(state.failures_before_success):
            return "No evaluation succeeded."
        first = self.run.evaluations.get(number=int(state.failures_before_success[0]) + 1)
        return f"No evaluation succeeded. Evaluation {first.number}: {first.reason}"


def _smoothed(average: float, latest: float) -> float:
    return 0.8 * average + 0.2 * latest if 0 < average < math.inf else latest
