"""Projects and their files."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.http import Http404
from ninja import Query, Router, Status
from pydantic import Field

from optserver.access import bin, lookups, moving
from optserver.api.auth import UserRequest
from optserver.api.messages import TAKES_FILE, Answer, Page, Paging, body_chunks, gives_file, page_of
from optserver.core import limits
from optserver.core.paths import inner_path
from optserver.core.problem import Problem
from optserver.core.schema import Table
from optserver.formats import left_out, snapshot
from optserver.runs import projects
from optserver.runs.models import Project
from optserver.storage import files
from optserver.teams.models import Role
from optserver.transfer import downloads, examples
from optserver_worker.job import FileEntry

router = Router(tags=["projects"])


class ProjectSummary(Answer):
    id: UUID
    team_id: UUID
    name: str
    created_at: datetime


class ProjectAnswer(ProjectSummary):
    problem: dict[str, Any] = Field(validation_alias="definition", description="The keys of its problem file")
    files: dict[str, FileEntry] = Field(description="By path; a digest is the SHA-256")


class ProjectMove(Table):
    team_id: UUID = Field(strict=False)


class ExampleAnswer(Answer):
    name: str
    description: str
    has_finished_run: bool


@router.get("projects", response=Page[ProjectSummary])
def list_projects(request: UserRequest, paging: Query[Paging], team_id: UUID | None = None) -> dict[str, Any]:
    """The projects of your teams, the latest first."""
    found = Project.objects.visible_to(request.user).defer("definition", "files")
    return page_of(found.filter(team=team_id) if team_id else found, paging)


@router.post("teams/{uuid:team_id}/projects", response={201: ProjectAnswer})
def create_project(request: UserRequest, team_id: UUID, problem: Problem) -> Status:
    """Takes the keys of a problem file. A command or a Python solver takes the permission to set up code."""
    return Status(201, projects.create(lookups.team(request, team_id, Role.EDITOR), problem, {}, request.user))


@router.get("projects/{uuid:project_id}", response=ProjectAnswer)
def get_project(request: UserRequest, project_id: UUID) -> Project:
    """Its problem, and a list of its files."""
    return lookups.project(request, project_id)


@router.put("projects/{uuid:project_id}/problem", response=ProjectAnswer)
def replace_problem(request: UserRequest, project_id: UUID, problem: Problem) -> Project:
    """Runs keep their own copies."""
    return projects.update(lookups.project(request, project_id, Role.EDITOR), problem, None, request.user)


@router.put("projects/{uuid:project_id}/team", response=ProjectAnswer)
def move_project(request: UserRequest, project_id: UUID, body: ProjectMove) -> Project:
    """For an owner of its team who is at least an editor of the other. None of its runs may be under way."""
    project = lookups.project(request, project_id, Role.OWNER)
    moving.move_project(project, lookups.team(request, body.team_id, Role.EDITOR), request.user)
    return project


@router.delete("projects/{uuid:project_id}", response={204: None})
def delete_project(request: UserRequest, project_id: UUID) -> None:
    """Cancels its runs and moves it to the bin."""
    bin.discard(lookups.project(request, project_id, Role.EDITOR), request.user)


@router.get("projects/{uuid:project_id}/files/{path:path}", openapi_extra=gives_file())
def get_file(request: UserRequest, project_id: UUID, path: str) -> downloads.Download:
    """One of the project's files."""
    return downloads.stored_file(lookups.project(request, project_id).files, path)


@router.put("projects/{uuid:project_id}/files/{path:path}", response=FileEntry, openapi_extra=TAKES_FILE)
def put_file(request: UserRequest, project_id: UUID, path: str, executable: bool = False) -> FileEntry:
    """Adds or replaces a file: a solver's script, a template, a target, or a large file named in `read_only`."""
    project, name = lookups.project(request, project_id, Role.EDITOR), inner_path(path)
    projects.require_permission(request.user, project.problem, project.problem, files_changed=True)  # before storing
    if name not in (*project.files, *(fitted.target for fitted in project.problem.fitted_curves)):
        left_out.refuse(name)
    if (length := request.headers.get("Content-Length", "")).isdecimal():
        sizes = {path: stored["size"] for path, stored in project.files.items()}
        snapshot.check_sizes(sizes | {name: int(length)}, project.problem)
    most = limits.READ_ONLY_BYTES if snapshot.is_read_only(name, project.problem) else limits.PROJECT_BYTES
    entry = files.store(body_chunks(request), executable, most)
    projects.change_files(project, {name: entry}, request.user)
    return entry


@router.delete("projects/{uuid:project_id}/files/{path:path}", response={204: None})
def delete_file(request: UserRequest, project_id: UUID, path: str) -> None:
    """Runs keep their own copies."""
    project = lookups.project(request, project_id, Role.EDITOR)
    if path not in project.files:
        raise Http404
    projects.change_files(project, {path: None}, request.user)


@router.get("examples", response=Page[ExampleAnswer])
def list_examples(request: UserRequest, paging: Query[Paging]) -> dict[str, Any]:
    """The problems that come with optserver."""
    described = [
        ExampleAnswer(name=name, description=example.problem.description, has_finished_run=bool(example.archive))
        for name, example in examples.by_name().items()
    ]
    return page_of(described, paging)


@router.post("teams/{uuid:team_id}/examples/{example}", response={201: ProjectAnswer})
def add_example(request: UserRequest, team_id: UUID, example: str, finished: bool = False) -> Status:
    """An example as a new project; with `finished`, together with its finished run if it has one."""
    team = lookups.team(request, team_id, Role.EDITOR)
    if (found := examples.by_name().get(example)) is None:
        raise Http404
    if finished and found.archive:
        return Status(201, examples.open_archive(found.archive, team, request.user))
    return Status(201, found.add(team, request.user))
