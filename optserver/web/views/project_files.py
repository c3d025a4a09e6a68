"""A project's files: listing, uploading, downloading, and editing a small one in place."""

import re
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.http import require_POST

from optserver.access import lookups
from optserver.core.errors import InputError
from optserver.core.paths import inner_path
from optserver.formats import left_out, snapshot
from optserver.runs import projects
from optserver.runs.models import Project
from optserver.storage import files
from optserver.teams.models import Role
from optserver.transfer import downloads
from optserver.web.forms import answers, uploaded_problem, uploads
from optserver_worker.job import FileEntry

FILES_ON_A_PAGE = 200
EDITABLE_BYTES = 512 * 1024  # a browser's text field gets sluggish beyond it


def page(request: HttpRequest, project_id: UUID) -> HttpResponse:
    project = lookups.project(request, project_id)
    listed = Paginator(list(files.manifest(project.files).items()), FILES_ON_A_PAGE).get_page(request.GET.get("page"))
    context = {
        "project": project,
        "page": listed,
        "read_only": snapshot.list_read_only([path for path, _ in listed], project.problem),
        "can_edit": _may_change(request, project),
    }
    return render(request, "projects/files.html", context)


@require_POST
def upload(request: HttpRequest, project_id: UUID) -> HttpResponse:
    project = lookups.project(request, project_id, Role.EDITOR)
    problem, received = uploaded_problem.split_off(uploads.received(request))
    added = received.store(lookups.user(request), project, problem or project.problem)
    if not (added or problem):
        raise InputError(
            "Choose files or a folder. Hidden files, and a protocol's own such as results.json, are left out."
        )
    if problem and "name" not in problem.model_fields_set:
        problem = problem.replace(name=project.name)
    if problem and problem != project.problem:
        notice = "The problem is now that of your problem file. Runs that have started keep it as it was."
    else:
        notice = "Your problem file holds the problem as it is." if problem else ""
    projects.change_files(project, added, lookups.user(request), problem)
    messages.success(
        request, f"Uploaded {len(added):,} file{pluralize(len(added))}. {notice}".strip() if added else notice
    )
    return answers.go_to(request, reverse("project-files", args=[project_id]))


def download(request: HttpRequest, project_id: UUID, path: str) -> downloads.Download:
    return downloads.stored_file(lookups.project(request, project_id).files, path)


@require_POST
def change(request: HttpRequest, project_id: UUID) -> HttpResponse:
    """Removes a file, or turns its run bit over."""
    project = lookups.project(request, project_id, Role.EDITOR)
    entry = _entry(project, path := request.POST.get("remove") or request.POST.get("toggle", ""))
    changed = None if "remove" in request.POST else entry.model_copy(update={"executable": not entry.executable})
    projects.change_files(project, {path: changed}, lookups.user(request))
    return redirect("project-files", project_id)


def editor(request: HttpRequest, project_id: UUID) -> HttpResponse:
    """Shows the file at `?path=`, or an empty one to write."""
    if request.method == "POST":
        return _save(request, lookups.project(request, project_id, Role.EDITOR))
    project, path = lookups.project(request, project_id), request.GET.get("path", "")
    entry = files.manifest(project.files).get(path)
    text = _text(entry) if entry else _starter_script(project) if path and path == missing_script(project) else ""
    context = {
        "project": project,
        "path": path,
        "entry": entry,
        "text": text,
        "can_edit": _may_change(request, project),
    }
    return render(request, "projects/file.html", context)


def missing_script(project: Project) -> str:
    """The Python file that a plain solver names, if the project has none of that name."""
    solver = project.problem.solver
    if solver and solver.python and not project.files:  # with other files, it may be a package's or an installed one
        return f"{solver.python.partition(':')[0].replace('.', '/')}.py"
    named = solver and solver.protocol == "json" and re.fullmatch(r"python3? (\w[\w/-]*\.py)", solver.command or "")
    return named[1] if named and named[1] not in project.files else ""


def _starter_script(project: Project) -> str:
    problem = project.problem
    context = {
        "variables": [repr(variable.name) for variable in problem.variables[:10]],
        "outputs": [repr(name) for name in problem.name_curves(problem.solver_outputs)],
        "function": problem.solver and problem.solver.python and problem.solver.python.partition(":")[2],
    }
    return render_to_string("projects/starter_script.txt", context)


def _save(request: HttpRequest, project: Project) -> HttpResponse:
    projects.require_permission(lookups.user(request), project.problem, project.problem, files_changed=True)
    try:
        path = inner_path(request.POST.get("path", "").strip())
        if not request.POST.get("version"):
            left_out.refuse(path)
    except InputError as error:
        raise answers.Faults([answers.Fault(str(error), "path")]) from None
    content = request.POST.get("text", "").replace("\r\n", "\n").encode()  # browsers send every line end as CRLF
    with transaction.atomic():
        before = files.manifest(projects.locked(project).files).get(path)
        if before and not request.POST.get("version"):
            raise answers.Faults([answers.Fault("the project already has a file of this name", "path")])
        answers.require_version(request, before.digest if before else "")
        if before and _has_windows_line_ends(before):
            content = content.replace(b"\n", b"\r\n")
        entry = files.store([content], before.executable if before else uploads.is_program(content))
        projects.change_files(project, {path: entry}, lookups.user(request))
    messages.success(request, f"Saved {path}. Runs that have started keep the file as it was.")
    return answers.go_to(request, project.get_absolute_url())


def _text(entry: FileEntry) -> str | None:
    """None for a file that a text field would spoil."""
    try:
        text = files.path_of(entry.digest).read_bytes().decode() if entry.size <= EDITABLE_BYTES else None
    except UnicodeDecodeError:
        return None
    return None if text is None or "\0" in text else text


def _has_windows_line_ends(entry: FileEntry) -> bool:
    """On every line: a stray one must not spread through a shell script."""
    with files.path_of(entry.digest).open(encoding="latin-1") as file:
        file.read(EDITABLE_BYTES)
        return file.newlines == "\r\n"


def _entry(project: Project, path: str) -> FileEntry:
    if (entry := files.manifest(project.files).get(path)) is None:
        raise Http404
    return entry


def _may_change(request: HttpRequest, project: Project) -> bool:
    solver = project.problem.solver
    is_allowed = solver is None or not solver.runs_code or projects.may_set_up_code(lookups.user(request))
    return is_allowed and lookups.can_edit(request, project.team)
