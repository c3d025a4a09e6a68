"""A project's page, and starting work from it."""

from itertools import islice
from typing import Any
from uuid import UUID

from django.core.cache import cache
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from optserver.access import lookups, moving
from optserver.coordinator import studies
from optserver.core.errors import InputError
from optserver.core.space import Space
from optserver.formats.problem_file import write_toml
from optserver.runs import events, lifecycle, projects, steering
from optserver.runs.models import Project, Run
from optserver.storage import files
from optserver.teams.models import Role
from optserver.teams.names import checked_name
from optserver.transfer.downloads import Download
from optserver.web.forms import answers, deck, design, problem_fields, problem_reading, problem_showing
from optserver.web.views.project_files import missing_script

RUNS_ON_A_PAGE = 25
FILES_SHOWN = 12
REMARKS_SHOWN = 3


def page(request: HttpRequest, project_id: UUID) -> HttpResponse:
    project = lookups.project(request, project_id)
    found = events.with_cursors(project.runs.listed().select_related("created_by"))
    runs = Paginator(found, RUNS_ON_A_PAGE).get_page(request.GET.get("page"))
    context = {
        "project": project,
        "problem": project.problem,
        "page": runs,
        "is_live": any(run.state == Run.State.RUNNING for run in runs),
        "studies": studies.listed(project),
        "can_edit": lookups.can_edit(request, project.team),
        "can_move": moving.find_destinations(project, lookups.user(request)).exists(),
        "files": list(files.manifest(project.files).items())[:FILES_SHOWN],
        "settings": problem_showing.inputs(
            "run", [f for f in problem_fields.START if not f.when], dict(project.problem.run)
        ),
        "missing_script": missing_script(project),
    }
    context |= cache.get_or_set(f"review:{deck.compute_version(project)}", lambda: _review(project), None) or {}
    return render(request, "projects/project.html", context)


@require_POST
def start(request: HttpRequest, project_id: UUID) -> HttpResponse:
    project = lookups.project(request, project_id, Role.EDITOR)
    settings = problem_reading.read_start_settings(request.POST, project.problem)
    name = checked_name(request.POST.get("name", ""), required=False)
    return answers.go_to(
        request, lifecycle.start(project, lookups.user(request), settings, name=name).get_absolute_url()
    )


def try_design(request: HttpRequest, project_id: UUID) -> HttpResponse:
    project = lookups.project(request, project_id, Role.EDITOR)
    problem = project.problem
    if request.method == "POST":
        evaluation = steering.try_design(project, design.read_design(request.POST, problem), lookups.user(request))
        return answers.go_to(request, evaluation.get_absolute_url())
    values = zip(problem.variables, problem.design(Space(problem).midpoint()).values(), strict=True)
    return render(request, "projects/try.html", {"project": project, "values": list(values)})


def problem_file(request: HttpRequest, project_id: UUID) -> Download:
    return Download([write_toml(lookups.project(request, project_id).problem)], "problem.toml")


@require_POST
def rename_run(request: HttpRequest, run_id: UUID) -> HttpResponse:
    run = lookups.run(request, run_id, Role.EDITOR).run
    lifecycle.rename(run, request.POST.get("name", ""), lookups.user(request))
    return redirect(run)


def _review(project: Project) -> dict[str, Any]:
    """Why a run could not start, or else remarks on its templates. Trying thousands of their fields takes seconds."""
    try:
        problem, entries = projects.ready(project.problem, files.manifest(project.files))
    except InputError as error:
        return {"obstacle": str(error)}
    return {"remarks": list(islice(projects.review_templates(problem, entries).list_remarks(), REMARKS_SHOWN))}
