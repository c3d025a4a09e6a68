"""The results of a manual run, which people enter.

A suggested design is a queued evaluation that no worker may take, so it has no lease and waits for as long as it must.
Every entry, correction and withdrawal stays on record as an attempt of its evaluation.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from optserver.core import gate, limits
from optserver.core.errors import InputError, Mistake
from optserver.core.experiment import Experiment
from optserver.core.other_outputs import name_ends
from optserver.core.rounded_copies import is_unchanged
from optserver.core.schema import SHOWN_ERRORS
from optserver.core.space import Space
from optserver.runs import events, lifecycle, steering
from optserver.runs.models import Attempt, Evaluation, Run
from optserver.runs.models.evaluation import pack, unpack
from optserver.runs.outcomes import SETTLED_FIELDS, comparable, judge, settle, storable
from optserver.runs.solves import CaseState
from optserver.teams import audit_log

Status = Evaluation.Status
SETTLED = (Status.OK, Status.FAILED)
ENTERED_FIELDS = (*SETTLED_FIELDS, "point", "suggested", "predicted", "cases")
MOST_AT_ONCE = 1000  # results; other writes to SQLite wait while they are saved
NAMED_NUMBERS = 10
ADVICE = "complete it, or mark the experiment as failed"
SUGGESTIONS = 4  # fewer let the search learn more between designs; more make for fewer rounds in the laboratory


@dataclass
class Receipt:
    """The numbers of the evaluations that were reported, by what became of each."""

    entered: list[int] = field(default_factory=list)
    corrected: list[int] = field(default_factory=list)
    unchanged: list[int] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        groups = {"Saved": self.entered, "Corrected": self.corrected, "The run already had": self.unchanged}
        return " ".join(f"{verb} {_name_numbers(numbers)}." for verb, numbers in groups.items() if numbers)


def require_manual(run: Run) -> None:
    if not run.problem.is_manual:
        raise InputError("this run has a solver, which gives its results; people enter them only in a manual run")


def count_suggestions(run: Run) -> int:
    """How many designs to keep waiting if no `batch` is set. A plan is known beforehand, so people get all of it."""
    settings = run.problem.run
    return min(settings.budget, MOST_AT_ONCE) if settings.is_plan else SUGGESTIONS


def find_waiting(run: Run) -> QuerySet[Evaluation]:
    """Also those that the run's end has cancelled, since their experiments may be under way."""
    require_manual(run)
    return (run.evaluations.filter(status__in=Evaluation.OPEN) | run.evaluations.resumable()).order_by("number")


def enter_results(run: Run, experiments: Sequence[Experiment], user: User | None, correct: bool = False) -> Receipt:
    """Saves all of them, or none. Only with `correct` does one replace a result that the run has.

    A mistake has the place ("results", its index). The run may be in any state, and stays in it.
    """
    require_manual(run)
    if not experiments:
        raise InputError("no result is filled in")
    if len(experiments) > MOST_AT_ONCE:
        raise InputError(
            f"{len(experiments):,} results are past the limit of {MOST_AT_ONCE:,} at once; send them in parts"
        )
    with events.locked(run.pk) as run:
        entry, mistakes, lines = _Entry(run, user, correct), [], []
        for index, experiment in enumerate(experiments):
            try:
                entry.save(experiment)
            except InputError as error:
                mistakes.append(Mistake(str(error), ("results", index)))
                label = f"evaluation {experiment.number}" if experiment.number else f"result {index + 1}"
                lines.append(f"{experiment.source or label}: {error}")
        if mistakes:
            raise InputError("\n".join([*lines[:SHOWN_ERRORS], "Nothing was saved."]), mistakes=mistakes)
        entry.announce()
    return entry.receipt


def take_back_result(run: Run, number: int, user: User | None) -> None:
    """For a result that was entered for the wrong design. The evaluation waits again, as it was suggested."""
    require_manual(run)
    with events.locked(run.pk) as run:
        if (evaluation := run.evaluations.own().filter(number=number, status__in=SETTLED).first()) is None:
            raise InputError(f"nobody has entered a result for evaluation {number}")
        evaluation.point, evaluation.suggested = evaluation.suggested or evaluation.point, None
        evaluation.reason, evaluation.excluded = "", False
        evaluation.values = evaluation.outputs = evaluation.finished_at = evaluation.cases = None
        evaluation.status = evaluation.status_without_attempt(run)
        evaluation.save(update_fields=[*ENTERED_FIELDS, "excluded"])
        _add_attempt(evaluation, user, Attempt.State.RELEASED, "The result was taken back.")
        audit_log.add(user, f"took back the result of evaluation {number}", run)
        events.publish(run, events.EVALUATIONS, [number])
        lifecycle.revise(run)


class _Entry:
    """The results that somebody hands in at one time. Use it inside `events.locked`."""

    def __init__(self, run: Run, user: User | None, may_correct: bool) -> None:
        self._run, self._user, self._may_correct = run, user, may_correct
        self._problem, self._space = run.problem, Space(run.problem)
        self._seen: set[int] = set()
        self.receipt = Receipt()

    def save(self, experiment: Experiment) -> None:
        evaluation = self._find_evaluation(experiment)
        number, had_result = evaluation.number, evaluation.status in SETTLED
        if number in self._seen:
            raise InputError(f"evaluation {number} is given twice")
        self._seen.add(number)
        before = _summarize(evaluation)
        self._place(evaluation, experiment.design)
        self._settle(evaluation, experiment)
        ended = asdict(CaseState(is_done=True, reason=evaluation.reason))
        evaluation.cases = dict.fromkeys(self._problem.case_names, ended) or None
        if had_result and _summarize(evaluation) == before:
            self.receipt.unchanged.append(number)
            if experiment.note and not evaluation.attempts.filter(log__contains=storable(experiment.note)).exists():
                self._record(evaluation, experiment, "Added a note.")
            return
        if had_result and not self._may_correct:
            raise InputError(f"evaluation {number} already has another result; to replace it, send it as a correction")
        evaluation.save(update_fields=ENTERED_FIELDS)
        self._record(evaluation, experiment, "Corrected." if had_result else "Entered.")
        (self.receipt.corrected if had_result else self.receipt.entered).append(number)
        if causes := [mistake.cause for mistake in self._space.list_mistakes(unpack(evaluation.point))]:
            self.receipt.warnings.append(f"Evaluation {number} is kept, but cannot be the best: {causes[0]}.")

    def announce(self) -> None:
        run, receipt = self._run, self.receipt
        for verb, numbers in (("entered", receipt.entered), ("corrected", receipt.corrected)):
            if numbers:
                audit_log.add(self._user, f"{verb} {_name_numbers(numbers)}", run)
        if changed := receipt.entered + receipt.corrected:
            events.publish(run, events.EVALUATIONS, changed)
            lifecycle.revise(run)
            if run.has_ended and run.evaluations.own().filter(status=Status.OK).exists():
                lifecycle.note_late_success(run)

    def _find_evaluation(self, experiment: Experiment) -> Evaluation:
        """One of the lab's own design is added to the run, and costs budget as any added design does."""
        stored = self._run.evaluations.defer(None).order_by("number")
        if experiment.number is not None:
            if not 0 < experiment.number <= 2 * limits.EVALUATIONS or not (
                found := stored.filter(number=experiment.number)
            ):
                raise InputError(f"the run has no evaluation {experiment.number}; for a design of your own, give no id")
            return found[0]
        point = pack(self._space.point(experiment.design))
        related = list(stored.filter(Q(point=point) | Q(suggested=point, origin=Evaluation.Origin.USER)))
        twins = [each for each in related if bytes(each.point) == point]
        same = [twin for twin in twins if _has_result(twin, experiment)]
        unseen = [each for each in related if each.number not in self._seen]
        if found_again := same or [each for each in unseen if _was_entered(each, experiment)]:
            return found_again[0]
        if twin := self._choose_twin(twins):
            return twin
        steering.append_request(self._run, added := Evaluation(origin=Evaluation.Origin.USER, point=point))
        return stored.get(number=added.number)

    def _choose_twin(self, twins: list[Evaluation]) -> Evaluation | None:
        """For a new result, of the evaluations with its design: one that waits for a result.

        Otherwise it is a repeat if the run is declared to be noisy, and else a correction.
        """
        waiting, is_noisy = [twin for twin in twins if twin.status not in SETTLED], self._problem.run.noisy
        if self._may_correct and not waiting:
            if len(twins) > 1:
                numbers = ", ".join(str(twin.number) for twin in twins)
                raise InputError(f"evaluations {numbers} all have this design; give the id of the one to correct")
            if twins and is_noisy:
                cause = f"evaluation {twins[0].number} has this design"
                raise InputError(f"{cause}; give its id to correct it, or send a repeat without corrections")
        return next(iter(waiting or ([] if is_noisy else twins)), None)

    def _place(self, evaluation: Evaluation, changes: Mapping[str, Any]) -> None:
        """Gives it the design as it was made. A variable that a change makes active needs a value."""
        old = unpack(evaluation.point)
        values = zip(self._problem.design(old).items(), self._space.find_inactive(old[None])[0], strict=True)
        active = {name: value for (name, value), is_inactive in values if not is_inactive}
        new = self._space.point(active | dict(changes))
        new = np.where(is_unchanged(self._problem, old, new), old, new)
        if not np.array_equal(new, old):
            suggested = bytes(evaluation.suggested or evaluation.point)
            evaluation.point, evaluation.predicted = pack(new), None  # the prediction was of another design
            evaluation.suggested = None if suggested == evaluation.point else suggested

    def _settle(self, evaluation: Evaluation, experiment: Experiment) -> None:
        """What the gate rejects is refused, since a person can mend it. Only they can say that an experiment failed."""
        if experiment.failure:
            settle(evaluation, judge(self._problem, None, experiment.failure), None, evaluation.seconds)
            return
        left_out = {*self._problem.formulas.by_name, *experiment.emptied}
        kept = (evaluation.outputs or {}) if evaluation.status == Status.OK else {}
        if self._may_correct:
            left_out |= {name for name in experiment.empty_cells if type(kept.get(name)) in (int, float)}
        replaced = [name for name, value in experiment.outputs.items() if kept.get(name) != value]
        left_out |= {end for name in (*left_out, *replaced) for end in name_ends(name)}
        outputs = {name: value for name, value in {**kept, **experiment.outputs}.items() if name not in left_out}
        for case in self._problem.cases:
            if reason := gate.judge_case(self._problem, case, case.select(outputs))[1]:
                raise InputError(f"in the case {case.name}, {reason}; {ADVICE}")
        verdict = judge(self._problem, outputs, "", unpack(evaluation.point))
        if verdict.values is None or not outputs:
            raise InputError(f"{verdict.reason or 'it has no result'}; {ADVICE}")
        settle(evaluation, verdict, outputs, evaluation.seconds)

    def _record(self, evaluation: Evaluation, experiment: Experiment, heading: str) -> None:
        made = self._problem.design(unpack(evaluation.point))
        asked = self._problem.design(unpack(evaluation.suggested or evaluation.point))
        lines = [heading]
        for name, value in made.items():
            lines.append(f"{name} = {_show(value)}" + f" (in place of {_show(asked[name])})" * (value != asked[name]))
        lines += _list_lines(evaluation.outputs or experiment.outputs)
        if experiment.note:
            lines.append(f"Note: {experiment.note}")
        _add_attempt(evaluation, self._user, Attempt.State(evaluation.status), "\n".join(lines))


def _has_result(evaluation: Evaluation, experiment: Experiment) -> bool:
    if experiment.failure:
        return evaluation.status == Status.FAILED and evaluation.reason == experiment.failure
    given, stored = comparable([experiment.outputs, evaluation.outputs or {}])
    return evaluation.status == Status.OK and given.items() <= stored.items()


def _was_entered(evaluation: Evaluation, experiment: Experiment) -> bool:
    """Whether a row without an id has come before. Since then it may have been completed, or its result corrected."""
    if experiment.failure or not experiment.outputs:
        return False
    given, stored = comparable([experiment.outputs, evaluation.outputs or {}])
    if (shared := given.keys() & stored.keys()) and all(given[name] == stored[name] for name in shared):
        return True
    logs = evaluation.attempts.filter(state=Attempt.State.OK).values_list("log", flat=True)
    return any({*_list_lines(experiment.outputs)} <= {*log.splitlines()} for log in logs)


def _list_lines(outputs: Mapping[str, Any]) -> list[str]:
    return [f"{name} = {_show(value)}" for name, value in outputs.items()]


def _summarize(evaluation: Evaluation) -> tuple[object, ...]:
    return evaluation.status, evaluation.reason, bytes(evaluation.point), comparable(evaluation.outputs)


def _add_attempt(evaluation: Evaluation, user: User | None, state: Attempt.State, log: str) -> None:
    who = user.username if user else "the command line"
    evaluation.attempts.create(worker_name=who, state=state, reason=evaluation.reason, log=storable(log))


def _show(value: Any) -> str:
    return json.dumps(storable(value), ensure_ascii=False)


def _name_numbers(numbers: Sequence[int]) -> str:
    if len(numbers) > NAMED_NUMBERS:
        return f"the results of {len(numbers):,} evaluations"
    plural = "s" * (len(numbers) > 1)
    return f"the result{plural} of evaluation{plural} {', '.join(map(str, numbers))}"
