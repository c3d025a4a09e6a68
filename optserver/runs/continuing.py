"""Continuing a run as a new one: a changed problem, on the same solver, that starts from the results so far."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

from django.contrib.auth.models import User
from django.db import transaction

from optserver.core.arrays import Floats
from optserver.core.cases import list_entered_names, split_name
from optserver.core.errors import InputError
from optserver.core.fidelities import match_levels
from optserver.core.other_outputs import name_ends
from optserver.core.problem import Problem
from optserver.core.solver import Solver
from optserver.core.space import Space
from optserver.formats.problem_file import with_targets
from optserver.formats.units import units_differ
from optserver.runs import lifecycle, projects, solver_order
from optserver.runs.models import Attempt, Evaluation, Run
from optserver.runs.models.evaluation import pack, unpack
from optserver.runs.outcomes import judge
from optserver.runs.solves import read_case_state
from optserver.runs.steering import EarlierResult, judge_earlier, store_earlier
from optserver.storage import files
from optserver_worker.plain_values import find_complaint

Status = Evaluation.Status
NAMED_CAUSES = 3
OTHER_FAILURE = "a failure with other cases, or other rules for its outputs"
OTHER_FIDELITY = "solved with values that no fidelity has now"
CHUNK_ROWS = 200  # attempts, each with up to 128 KB of log


@dataclass
class Inheritance:
    """What a changed problem can take over from a run."""

    results: list[EarlierResult] = field(default_factory=list)
    failures: dict[tuple[bytes, int], int] = field(default_factory=dict)
    """For the packed point and the fidelity of each failure: the key of the evaluation that it comes from."""
    losses: Counter[str] = field(default_factory=Counter)
    """How many results are left behind, by cause."""

    @property
    def loses_every_success(self) -> bool:
        return bool(self.losses) and all(result.outputs is None for result in self.results)

    def describe_losses(self) -> str:
        """Empty if there are none."""
        if not (lost := self.losses.total()):
            return ""
        causes = "; ".join(f"{count:,} × {cause}" for cause, count in self.losses.most_common(NAMED_CAUSES))
        return f"{lost:,} of {lost + len(self.results):,} results cannot be carried over: {causes}."


def continue_as_new(
    run: Run, problem: Problem, user: User | None, may_lose: Literal["none", "some", "all"] = "none"
) -> Run:
    """`may_lose` is how many results the user has agreed to leave behind. The new run's `message` names those."""
    before = run.problem
    if {v.name for v in problem.variables} != {v.name for v in before.variables}:
        raise InputError("a continued run needs the same variables; bounds, objectives and constraints may change")
    projects.require_permission(user, before, problem, files_changed=False)
    varied = {name for level in (*before.fidelities, *problem.fidelities) for name in level.values}
    if _what_solves(problem, varied) != _what_solves(before, varied):
        raise InputError("solver: a continued run keeps it, or the old results would be wrong; start a new run instead")
    solver_order.require_same_order(before, problem)
    _require_same_units(before, problem)
    current = files.manifest(run.files) | files.manifest(run.project.files)  # a target is no part of the solver
    problem = with_targets(problem, lambda name: files.read(current, name))
    problem, entries = projects.ready(problem, files.manifest(run.files))
    inherited = _sort_results(run, problem)
    losses = inherited.describe_losses()
    if losses and (may_lose == "none" or (may_lose == "some" and inherited.loses_every_success)):
        raise InputError(f"{losses} Correct the problem, or choose to leave them behind.", ("leave_behind",))
    offered = judge_earlier(problem, inherited.results)
    with transaction.atomic():
        continued = lifecycle.start_on(run.project, problem, entries, user, parent=run, message=losses)
        store_earlier(continued, offered)
        _copy_failed_attempts(continued, inherited.failures)
    return continued


def _what_solves(problem: Problem, varied: set[str]) -> object:
    """Without the values that fidelities set, which may move there from the solver's table, or back."""
    left_out: dict[str, Any] = dict.fromkeys(Solver.FREE_KEYS, True) | {"values": varied, "options": varied}
    return problem.solver and problem.solver.model_dump(exclude=left_out)


def _require_same_units(before: Problem, after: Problem) -> None:
    """People set and measure in the unit that they are shown. A program never sees one, so its numbers stay alike."""
    old, new = before.units, after.units
    for name in [*(variable.name for variable in after.variables), *list_entered_names(after)] * after.is_manual:
        if units_differ(old.get(name, ""), new.get(name, "")):
            raise InputError(
                f"{name} was entered in {old[name]}, and is not converted to {new[name]}. "
                "Keep its unit, or convert this run's CSV export and import it into a new run"
            )


def _sort_results(run: Run, problem: Problem) -> Inheritance:
    before, space, inherited = run.problem, Space(problem), Inheritance()
    old_space = Space(before)
    # An imported result has a curve objective's number without the curve, and that holds for its own target only.
    targets = {objective.name: objective.fitted_curves for objective in before.objectives}
    stale = {o.name for o in problem.objectives if o.curve_names and targets.get(o.name) != o.fitted_curves}
    stale -= {fitted.curve for fitted in problem.fitted_curves}
    computed = {*before.formulas.by_name, *problem.formulas.by_name}
    stale |= {name for name in computed if before.formulas.spell_out(name) != problem.formulas.spell_out(name)}
    read_as_before = before.reading_rules
    stale |= {rule.name for rule in problem.reading_rules if rule not in read_as_before}
    stale |= {end for name in stale for end in name_ends(name)}
    has_other_cases = before.cases != problem.cases
    may_fail_otherwise = has_other_cases or any(rule not in problem.reading_rules for rule in read_as_before)
    same_cases = [case.name for case in problem.cases if case in before.cases]

    def is_stale(name: str) -> bool:
        case, bare = split_name(name, same_cases)
        return not stale.isdisjoint({name, bare}) or (has_other_cases and not case)

    @cache
    def is_current(name: str) -> bool:
        """What was computed is only as current as all that it came from."""
        sources = before.formulas.list_solver_outputs([name])
        return not any(map(is_stale, [name, *sources, *before.name_curves(sources)]))

    levels, names = match_levels(before, problem), before.output_names
    # An earlier result's mean or sum is not computed anew where its solver gave a single number in a list's place.
    reducing = [
        name
        for name in names
        if any(before.formulas.by_name[each].reduced_names for each in before.formulas.list_needed([name]))
    ]
    finished = run.evaluations.filter(status__in=(Status.OK, Status.FAILED)).defer(None).order_by("number")
    for evaluation in finished.iterator():
        design = before.design(unpack(evaluation.point))
        try:
            point = space.point(design)
            _require_same_design(old_space, space, unpack(evaluation.point))
        except InputError as error:  # such as a choice that is gone, or a fraction where there is now an integer
            inherited.losses[str(error)] += 1
            continue
        if (fidelity := levels[evaluation.fidelity]) is None:
            inherited.losses[OTHER_FIDELITY] += 1
            continue
        values = {} if evaluation.values is None else dict(zip(names, unpack(evaluation.values).tolist(), strict=True))
        stored = {name: values[name] for name in reducing if name in values} | (evaluation.outputs or {})
        outputs = {name: value for name, value in stored.items() if is_current(name)}
        dropped = {split_name(name, same_cases)[1]: value for name, value in stored.items() if name not in outputs}
        loses_complaint = evaluation.status == Status.FAILED and find_complaint(dropped)
        # A failure may pass now, as after a misspelt objective. A result that lacks a newly needed output is no
        # failure of its design, which may be solved again.
        returned = outputs if _has_returned(evaluation, problem) and not loses_complaint else None
        verdict = judge(problem, returned, OTHER_FAILURE, point, is_earlier=True)
        if verdict.values is not None and evaluation.origin != Evaluation.Origin.EARLIER:
            verdict = judge(problem, returned, OTHER_FAILURE, point)  # it has all that its solver returned
        if verdict.values is not None:
            inherited.results.append(
                EarlierResult(design, outputs, "", evaluation.seconds, evaluation.excluded, fidelity)
            )
        elif evaluation.status == Status.FAILED and not may_fail_otherwise:
            failure = EarlierResult(design, None, evaluation.reason, evaluation.seconds, evaluation.excluded, fidelity)
            inherited.results.append(failure)
            inherited.failures[pack(point), fidelity] = evaluation.pk
        else:
            inherited.losses[verdict.reason] += 1
    return inherited


def _require_same_design(before: Space, after: Space, solved: Floats) -> None:
    """A variable that a new condition makes inactive is held at one value, which the solver may not have had."""
    if not after.known.has_conditions:
        return
    variables = zip(before.problem.variables, before.find_inactive(solved[None])[0], strict=True)
    active = {variable.name for variable, is_inactive in variables if not is_inactive}
    given = after.problem.point(before.problem.design(solved))[None]
    is_moved = after.find_inactive(given)[0] & (given[0] != after.middle)
    for variable, has_moved in zip(after.problem.variables, is_moved, strict=True):
        if has_moved and variable.name in active:
            raise InputError(f"solved with another value of {variable.name} than its active_if now holds it at")


def _has_returned(evaluation: Evaluation, problem: Problem) -> bool:
    """Whether its solver came to an end, in each of the problem's cases that it was given."""
    if evaluation.outputs is None:
        return False
    failed = [case for case in problem.cases if read_case_state(evaluation.cases, case.name).reason]
    return all(case.select(evaluation.outputs) for case in failed)


def _copy_failed_attempts(run: Run, sources: dict[tuple[bytes, int], int]) -> None:
    """So that a failure keeps its log, also once the run that it came from is deleted."""
    failed = run.evaluations.filter(status=Status.FAILED).values_list("point", "fidelity", "pk")
    pairs = [(sources[solve], key) for point, level, key in failed if (solve := (bytes(point), level)) in sources]
    for start in range(0, len(pairs), CHUNK_ROWS):
        copies = dict(pairs[start : start + CHUNK_ROWS])
        attempts = list(Attempt.objects.filter(evaluation__in=copies, state=Attempt.State.FAILED))
        for attempt in attempts:
            attempt.pk, attempt.worker, attempt.evaluation_id = None, None, copies[attempt.evaluation_id]
        Attempt.objects.bulk_create(attempts)
