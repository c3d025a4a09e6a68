"""Earlier results in, with a preview, and runs and projects out and in."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET

from optserver.access import lookups
from optserver.core.errors import InputError
from optserver.core.problem import Problem
from optserver.formats.earlier_results import EarlierResults, read_results
from optserver.formats.level_cells import find_level_column, list_level_names
from optserver.formats.result_columns import STATUS, Columns, find_columns, list_result_names
from optserver.runs.models import Project, Run
from optserver.teams.models import Role
from optserver.transfer import archive_export, archive_import, exports, imports, uploads
from optserver.transfer.downloads import Download

PREVIEW_ROWS = 10


@require_GET
def export_run(request: HttpRequest, run_id: UUID, suffix: str) -> Download:
    found = lookups.run(request, run_id)
    return exports.download(found.run, suffix, with_solver=found.is_member)


@require_GET
def export_project(request: HttpRequest, project_id: UUID) -> Download:
    return archive_export.download(lookups.project(request, project_id))


def import_project(request: HttpRequest, team_id: UUID) -> HttpResponse:
    team, error = lookups.team(request, team_id, Role.EDITOR), ""
    archive_import.require_permission(user := lookups.user(request))
    if isinstance(file := request.FILES.get("archive"), UploadedFile):
        try:
            project = archive_import.read_archive(file.open(), team, user)
        except InputError as refusal:
            error = f"{file.name}: {refusal}"
        else:
            messages.success(request, f"{project} is imported. Nothing runs until you resume or start a run.")
            return redirect(project)
    return render(request, "transfer/project.html", {"team": team, "error": error}, status=400 if error else 200)


def results_for_project(request: HttpRequest, project_id: UUID) -> HttpResponse:
    return _import_results(request, lookups.project(request, project_id, Role.EDITOR), None)


def results_for_run(request: HttpRequest, run_id: UUID) -> HttpResponse:
    run = lookups.run(request, run_id, Role.EDITOR).run
    return _import_results(request, run.project, run)


def _import_results(request: HttpRequest, project: Project, run: Run | None) -> HttpResponse:
    """Without a run, saving starts one."""
    problem = (run or project).problem
    context: dict[str, Any] = {"project": project, "run": run, "names": _names(problem)}
    context["budget"] = request.POST.get("budget", problem.run.budget)
    try:
        if request.method == "POST":
            _read(request, problem, context)
            if "save" in request.POST:
                return _save(request, project, run, context["results"])
    except InputError as error:
        context["error"] = error
    return render(request, "transfer/results.html", context)


def _read(request: HttpRequest, problem: Problem, context: dict[str, Any]) -> None:
    """Adds to the context as far as the table can be read."""
    file = request.FILES.get("table")
    is_new = isinstance(file, UploadedFile)
    context["file_name"] = getattr(file, "name", request.POST.get("file_name", ""))
    context["upload"] = (
        uploads.hold(file.chunks()) if isinstance(file, UploadedFile) else request.POST.get("upload", "")
    )
    chosen = {} if is_new else _read_choices(request, problem)
    columns = find_columns(uploads.held(context["upload"]), problem, chosen)
    context |= {
        "columns": columns,
        "matches": _matches(columns, problem, chosen),
        "status": "" if is_new else request.POST.get("status", ""),
        "success": "" if is_new else request.POST.get("success", ""),
        "levels": list_level_names(columns, problem),
        "has_level_column": find_level_column(columns, problem) is not None,
        "fidelity": "" if is_new else request.POST.get("fidelity", ""),
        "headings": sorted(set(columns.headings) - {""}),
    }
    context["results"] = results = read_results(columns, problem, context["fidelity"])
    context["shown_names"] = [*(variable.name for variable in problem.variables), *results.names]
    context["rows"] = _first_rows(results, problem)


def _read_choices(request: HttpRequest, problem: Problem) -> dict[str, str]:
    """The form's fields, as `find_columns` takes them. The status is "", "none" or "column:HEADING"."""
    chosen = {name: heading for name in _names(problem) if (heading := request.POST.get(f"column.{name}", "").strip())}
    if status := request.POST.get("status"):
        heading, success = status.partition(":")[2], request.POST.get("success", "").strip()
        chosen[STATUS] = f"{heading}:{success}" if heading and success else heading
    return chosen


def _save(request: HttpRequest, project: Project, run: Run | None, results: EarlierResults) -> HttpResponse:
    if run is None:
        run = imports.start_from(project, results, lookups.user(request), {"budget": request.POST.get("budget")})
        added = len(results)
    else:
        added = imports.add_to(run, results, lookups.user(request))
    known = f" The run already had the other {len(results) - added:,}." if added < len(results) else ""
    messages.success(request, f"Earlier results added: {added:,}.{known}")
    for note in imports.describe_conflicts(run, results, added):
        messages.warning(request, note)
    return redirect(run)


def _names(problem: Problem) -> list[str]:
    return [variable.name for variable in problem.variables] + list_result_names(problem)


def _matches(columns: Columns, problem: Problem, chosen: dict[str, str]) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "heading": columns.headings[columns.found[name]] if name in columns.found else chosen.get(name, ""),
            "doubt": columns.doubts.get(name),
        }
        for name in _names(problem)
    ]


def _first_rows(results: EarlierResults, problem: Problem) -> list[dict[str, Any]]:
    return [
        {
            "design": [
                f"{value:.6g}" if isinstance(value, float) else value for value in problem.design(point).values()
            ],
            "values": [f"{value:.6g}" for value in values],
            "reason": reason,
            "fidelity": problem.name_fidelity(fidelity),
        }
        for point, values, reason, fidelity in zip(
            results.points[:PREVIEW_ROWS], results.values, results.reasons, results.fidelities, strict=False
        )
    ]
