"""What the run page explains, as data."""

from uuid import UUID

from django.shortcuts import get_object_or_404
from ninja import Query, Router

from optserver.api.auth import UserRequest, member_run
from optserver.api.messages import gives_file
from optserver.core import limits
from optserver.core.analysis.fit import Fit
from optserver.findings import agreement, analysis, comparison, details, failure_causes, report
from optserver.findings.fit import describe_fit
from optserver.transfer.downloads import Download, file_name

router = Router(tags=["analysis"])


@router.get("runs/{uuid:run_id}/failures", response=failure_causes.Failures)
def explain_failures(request: UserRequest, run_id: UUID) -> failure_causes.Failures:
    """Failures by cause, each with a sample log and, where the data supports it, the ranges of variables behind it."""
    return failure_causes.failures(member_run(request, run_id))


@router.get("runs/{uuid:run_id}/importance", response=analysis.Importance)
def read_importance(request: UserRequest, run_id: UUID) -> analysis.Importance:
    """Each variable's learned importance, beside the declared one."""
    return analysis.importance(member_run(request, run_id))


@router.get("runs/{uuid:run_id}/fit", response=Fit)
def read_fit(request: UserRequest, run_id: UUID) -> Fit:
    """Where one objective fits curves: each parameter's interval, and those that the data cannot tell apart."""
    return describe_fit(member_run(request, run_id))


@router.get("runs/{uuid:run_id}/accuracy", response=list[analysis.Accuracy])
def read_accuracy(request: UserRequest, run_id: UUID) -> list[analysis.Accuracy]:
    """How well the models have predicted each objective, over time."""
    return analysis.accuracy(member_run(request, run_id))


@router.get("runs/{uuid:run_id}/fidelities", response=list[agreement.LevelAccount])
def compare_fidelities(request: UserRequest, run_id: UUID) -> list[agreement.LevelAccount]:
    """The cost spent at each level, from the cheapest, and how well it agrees with the last."""
    return agreement.compare_levels(member_run(request, run_id))


@router.get("runs/{uuid:run_id}/progress", response=analysis.Progress)
def read_progress(request: UserRequest, run_id: UUID) -> analysis.Progress:
    """The best value, or the hypervolume, against solver calls."""
    return analysis.progress(member_run(request, run_id))


@router.get("runs/{uuid:run_id}/report", openapi_extra=gives_file("text/html"))
def get_report(request: UserRequest, run_id: UUID) -> Download:
    """The run as one self-contained HTML file."""
    run = member_run(request, run_id)
    return Download([report.as_html(run)], file_name(run.title, ".html"))


@router.get("comparison", response=comparison.Comparison)
def compare_runs(
    request: UserRequest, run: list[UUID] = Query(..., max_length=limits.COMPARED_RUNS)
) -> comparison.Comparison:
    """Convergence, fronts and settings of runs with the same objectives. Repeat `run` for each."""
    return comparison.compare([member_run(request, run_id) for run_id in run])


@router.get("runs/{uuid:run_id}/evaluations/{int:number}/input", openapi_extra=gives_file())
def get_solver_input(request: UserRequest, run_id: UUID, number: int) -> Download:
    """The parameter file that the solver was given; with templates, a zip that holds those too."""
    run = member_run(request, run_id)
    name, content = details.solver_input(run, get_object_or_404(run.evaluations, number=number))
    return Download([content], name)


@router.get("runs/{uuid:run_id}/evaluations/{int:number}/airfoil", openapi_extra=gives_file())
def get_airfoil(request: UserRequest, run_id: UUID, number: int) -> Download:
    """The curve `shape` as a Selig file; 404 unless it is an airfoil."""
    run = member_run(request, run_id)
    return details.selig_file(run, get_object_or_404(run.evaluations, number=number))
