"""An evaluation's page, and its downloads."""

import zlib
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render

from optserver.access import lookups
from optserver.core.cases import split_name
from optserver.core.curves import Curve
from optserver.dispatch import batch_jobs, eligibility
from optserver.findings import case_table, details, pictures, value_sheet
from optserver.runs import guests, results, steering
from optserver.runs.models import Attempt, Evaluation, Run
from optserver.runs.ranking import allows_for_noise
from optserver.teams.models import Role
from optserver.transfer import exports
from optserver.transfer.downloads import Download, stored_file
from optserver.web.views.run import script_data

MOST_ATTEMPTS = 30  # the latest
MOST_REPEATS = 30


def page(request: HttpRequest, run_id: UUID, number: int) -> HttpResponse:
    granted = lookups.run(request, run_id)
    run = granted.run
    evaluation = _find(run, number)
    returned = _returned(run, evaluation)
    baseline = details.find_compared_baseline(run)
    if baseline == evaluation or evaluation.fidelity:
        baseline = None
    attempts = list(
        evaluation.attempts.reverse().defer("late_outputs", "doubted_outputs", "progress")[
            : MOST_ATTEMPTS + len(run.problem.cases)
        ]
    )
    evaluation.reason = guests.show_reason(run, evaluation.reason)
    for attempt in attempts:
        attempt.reason = guests.show_reason(run, attempt.reason)
        attempt.batch_wait = batch_jobs.explain(attempt.batch_wait)
    found = results.load(run, [number])
    may_be_solved_again = granted.can_edit and evaluation.status != Evaluation.Status.OK
    units = run.problem.units
    cases = case_table.summarize_cases(run, evaluation)
    data = {
        "number": number,
        "status": evaluation.status,
        "attempts": _list_attempt_states(evaluation),
        "best": next(iter(exports.front_numbers(run)), 0) if len(run.problem.objectives) == 1 else 0,
        "curves": _as_lists(returned.curves),
        "baselineCurves": _as_lists(_returned(run, baseline).curves) if baseline else [],
    }
    context = {
        "run": run,
        "access": granted,
        "evaluation": evaluation,
        "sheet": value_sheet.of(found, 0, results.load(run, [baseline.number]) if baseline else None),
        "level": run.problem.name_fidelity(evaluation.fidelity),
        "other_levels": _list_other_levels(run, evaluation),
        "feasible": found.feasible[0],
        "violates": found.violations[0] > 0,
        "on_front": found.feasible[0] and number in exports.front_numbers(run),
        "is_outlier": found.outliers[0],
        "repeat_of": found.ranking.repeat_of[0],
        "repeats": _list_repeats(run, evaluation),
        "baseline": baseline,
        "cases": cases,
        "case_rows": case_table.list_rows(cases),
        "others": [
            (name, value, units.get(name, ""))
            for name, value in returned.others.items()
            if not split_name(name, run.problem.case_names)[0]
        ],
        "is_listed": run.shortlist.filter(evaluation=number).exists(),
        "solver_changes": steering.describe_solver_changes(run) if may_be_solved_again else "",
        "waiting": _waiting(run, evaluation) if evaluation.status == Evaluation.Status.QUEUED else "",
        "pictures": pictures.list_pictures(run, number) if granted.is_member else [],
        "has_curves": bool(returned.curves),
        "has_airfoil": returned.airfoil is not None,
        "attempts": [(attempt, sorted(attempt.kept.items())) for attempt in attempts],
        "has_next": run.evaluations.filter(number=number + 1).exists(),
        "page": script_data(request, granted) | data,
    }
    return render(request, "run/evaluation.html", context)


def outputs(request: HttpRequest, run_id: UUID, number: int) -> JsonResponse:
    run = lookups.run(request, run_id).run
    returned = _returned(run, _find(run, number))
    return JsonResponse({"others": returned.others, "curves": _as_lists(returned.curves)})


def log(request: HttpRequest, run_id: UUID, number: int) -> JsonResponse:
    """How it stands, and for members the output of each attempt under way, which may quote paths and code."""
    granted = lookups.run(request, run_id)
    evaluation = _find(granted.run, number)
    running = evaluation.attempts.filter(state=Attempt.State.LEASED).values_list("pk", "log")
    logs = {str(lease): text for lease, text in running} if granted.is_member else {}
    return JsonResponse({"status": evaluation.status, "attempts": _list_attempt_states(evaluation), "logs": logs})


def selig(request: HttpRequest, run_id: UUID, number: int) -> Download:
    run = lookups.run(request, run_id).run
    return details.selig_file(run, _find(run, number))


def solver_input(request: HttpRequest, run_id: UUID, number: int) -> Download:
    run = lookups.run(request, run_id, Role.VIEWER).run
    name, content = details.solver_input(run, _find(run, number))
    return Download([content], name)


def kept_file(request: HttpRequest, run_id: UUID, number: int, attempt_id: UUID, path: str) -> Download:
    evaluation = _find(lookups.run(request, run_id, Role.VIEWER).run, number)
    return stored_file(get_object_or_404(Attempt.objects.only("kept"), evaluation=evaluation, pk=attempt_id).kept, path)


def _list_attempt_states(evaluation: Evaluation) -> str:
    """Changes whenever the page should be loaded again."""
    rows = evaluation.attempts.values_list("state", "batch_job", "batch_wait")
    return " ".join(state + (f":{zlib.crc32(f'{job}{wait}'.encode())}" if job else "") for state, job, wait in rows)


def _list_repeats(run: Run, evaluation: Evaluation) -> list[int]:
    """The other evaluations of its design."""
    if not allows_for_noise(run):
        return []
    twins = run.evaluations.filter(point=evaluation.point, fidelity=evaluation.fidelity).exclude(pk=evaluation.pk)
    return list(twins.order_by("number").values_list("number", flat=True)[:MOST_REPEATS])


def _list_other_levels(run: Run, evaluation: Evaluation) -> list[tuple[int, str]]:
    """The numbers of its design's evaluations at other fidelities, each with that level's name."""
    if not run.problem.fidelities:
        return []
    twins = run.evaluations.filter(point=evaluation.point).exclude(fidelity=evaluation.fidelity).order_by("number")
    return [
        (n, run.problem.name_fidelity(level)) for n, level in twins.values_list("number", "fidelity")[:MOST_REPEATS]
    ]


def _find(run: Run, number: int) -> Evaluation:
    return get_object_or_404(run.evaluations.all(), number=number)


def _waiting(run: Run, evaluation: Evaluation) -> str:
    if not run.evaluations.wanted().filter(pk=evaluation.pk).exists():
        return "The run is paused."
    return "" if eligibility.slots_for(run, eligibility.available()) else eligibility.remark(run, 0, public=True)


def _returned(run: Run, evaluation: Evaluation) -> details.Returned:
    return details.returned(run.problem, None if evaluation.status in Evaluation.OPEN else evaluation.outputs)


def _as_lists(curves: dict[str, Curve]) -> list[dict[str, Any]]:
    return [{"name": name} | curve.model_dump() for name, curve in curves.items()]
