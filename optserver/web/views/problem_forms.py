"""Describing a problem: for a new project, a changed one, or a run that continues another."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST

from optserver.access import lookups
from optserver.core.errors import InputError
from optserver.core.plans import as_optimization
from optserver.core.problem import Problem
from optserver.findings import details
from optserver.formats.variable_table import read_variables
from optserver.runs import continuing, projects
from optserver.runs.models import Evaluation, Run
from optserver.teams.models import Role
from optserver.web.forms import answers, problem_showing, uploaded_problem, uploads
from optserver.web.forms.problem_reading import read_problem
from optserver_worker.solvers import BUILTINS


def create(request: HttpRequest, team_id: UUID) -> HttpResponse:
    team, user = lookups.team(request, team_id, Role.EDITOR), lookups.user(request)
    if request.method != "POST":
        return _form(request, None, "New project", "Create project", team=team)
    problem = read_problem(request.POST, None)
    project = projects.create(team, problem, uploads.received(request).store(user, None, problem), user)
    return answers.go_to(request, project.get_absolute_url())


def create_from_file(request: HttpRequest, team_id: UUID) -> HttpResponse:
    team, user = lookups.team(request, team_id, Role.EDITOR), lookups.user(request)
    if request.method != "POST":
        return render(request, "projects/from_file.html", {"team": team})
    problem, upload = uploaded_problem.find(uploads.received(request), request.POST.get("path", "").strip())
    project = projects.create(team, problem, upload.store(user, None, problem), user)
    return answers.go_to(request, project.get_absolute_url())


def edit(request: HttpRequest, project_id: UUID) -> HttpResponse:
    project = lookups.project(request, project_id, Role.EDITOR)
    if request.method != "POST":
        return _form(request, project.problem, "Edit the problem", "Save", project=project)
    problem = read_problem(request.POST, project.problem)
    added = uploads.received(request).store(lookups.user(request), project, problem)
    with transaction.atomic():
        answers.require_version(request, problem_showing.version(projects.locked(project).problem))
        projects.change_files(project, added, lookups.user(request), problem)
    messages.success(request, "Saved. Runs that have started keep the problem as it was.")
    return answers.go_to(request, project.get_absolute_url())


def continue_run(request: HttpRequest, run_id: UUID) -> HttpResponse:
    run = lookups.run(request, run_id, Role.EDITOR).run
    if request.method != "POST":
        return _form(request, run.problem, f"Continue {run} as a new run", "Start", project=run.project, continued=run)
    problem, user = read_problem(request.POST, run.problem), lookups.user(request)
    continued = continuing.continue_as_new(run, problem, user, "all" if request.POST.get("leave_behind") else "none")
    return answers.go_to(request, continued.get_absolute_url())


def optimize_plan(request: HttpRequest, run_id: UUID) -> HttpResponse:
    """Continues a plan as an optimization: in one click or, where it has no objective yet, through the form."""
    run = lookups.run(request, run_id, Role.EDITOR).run
    problem = as_optimization(run.problem)
    if request.method != "POST":
        heading = f"Optimize from the results of {run}"
        context = {"project": run.project, "continued": run, "asks_objective": not problem.objectives}
        return _form(request, problem, heading, "Start", **context)
    return answers.go_to(request, continuing.continue_as_new(run, problem, lookups.user(request)).get_absolute_url())


@require_POST
def pasted_variables(request: HttpRequest) -> HttpResponse:
    """Rows for the form, from a spreadsheet's cells. Nothing is saved."""
    lookups.user(request)
    try:
        table = read_variables(request.POST.get("table", "").encode())
    except InputError as error:
        raise answers.Faults([answers.Fault(str(error), "table")]) from None
    tables = (
        problem_showing.rows("variables", table.entries),
        problem_showing.class_rows(table.importance),
    )
    rendered = {rows.key: render_to_string("projects/rows.html", {"rows": rows.filled}) for rows in tables}
    marks = [
        {"message": mistake.cause, "row": mistake.place[0], "field": f"variables.{[*mistake.place, 'name'][1]}"}
        for mistake in table.mistakes
    ]
    return JsonResponse(rendered | {"notes": table.notes, "marks": marks})


def _form(request: HttpRequest, problem: Problem | None, heading: str, button: str, **context: Any) -> HttpResponse:
    may_set_up_code = projects.may_set_up_code(lookups.user(request))
    context |= {"heading": heading, "button": button, "builtins": BUILTINS, "may_set_up_code": may_set_up_code}
    context["output_names"] = _list_output_names(problem, context.get("continued")) if problem else []
    return render(request, "projects/form.html", context | problem_showing.sections(problem, may_set_up_code))


def _list_output_names(problem: Problem, run: Run | None) -> list[str]:
    """To offer as objectives and constraints: those that are declared, and the numbers that the run's solver gave."""
    result = run and run.evaluations.filter(status=Evaluation.Status.OK).defer(None).last()
    returned = details.returned(problem, result.outputs, ()).others if result else {}
    numbers = [name for name, value in returned.items() if isinstance(value, float)]
    return list(dict.fromkeys([*(output.name for output in problem.outputs), *numbers]))
