"""Results and whole projects, in and out."""

import tempfile
from typing import Any
from uuid import UUID

from ninja import Query, Router, Status
from pydantic import Field

from optserver.access import lookups
from optserver.api.auth import UserRequest, member_run
from optserver.api.messages import TAKES_FILE, Answer, body_chunks, gives_file
from optserver.api.projects import ProjectAnswer
from optserver.formats.earlier_results import read_results
from optserver.formats.grid import gather
from optserver.formats.result_columns import TableSource, find_columns, parse_choices
from optserver.teams.models import Role
from optserver.transfer import archive_export, archive_import, exports, imports
from optserver.transfer.downloads import Download

router = Router(tags=["import and export"])


class Imported(Answer):
    source: TableSource
    columns: dict[str, str] = Field(description="The heading that each variable and output was read from")
    results: int = Field(description="Designs with a result, failed ones included")
    failed: int
    notes: list[str] = Field(description="Rows left out, and why")
    added: int = Field(description="Designs that were new to the run; 0 in a preview")


@router.get("runs/{uuid:run_id}/export.csv", openapi_extra=gives_file("text/csv"))
def export_csv(request: UserRequest, run_id: UUID) -> Download:
    """A row for each evaluation."""
    return exports.download(member_run(request, run_id), ".csv")


@router.get("runs/{uuid:run_id}/export.json", openapi_extra=gives_file("application/json"))
def export_json(request: UserRequest, run_id: UUID) -> Download:
    """The problem, and each evaluation with every output."""
    return exports.download(member_run(request, run_id), ".json")


@router.post("runs/{uuid:run_id}/earlier-results", response=Imported, openapi_extra=TAKES_FILE)
def import_results(
    request: UserRequest,
    run_id: UUID,
    column: list[str] = Query(
        [], description="NAME=HEADING, for a column that the table names otherwise; also status=HEADING"
    ),
    fidelity: str = Query("", description="The level of every row or, with a column `fidelity`, of the rows to take"),
    preview: bool = False,
) -> dict[str, Any]:
    """Adds results at no cost in budget: our CSV or JSON, a spreadsheet's CSV or xlsx, or another tool's table."""
    run = member_run(request, run_id, Role.EDITOR)
    columns = find_columns(gather(body_chunks(request)), run.problem, parse_choices(column))
    found = read_results(columns, run.problem, fidelity)
    added = 0 if preview else imports.add_to(run, found, request.user)
    return {
        "source": columns.source,
        "columns": {name: columns.headings[index] for name, index in columns.found.items()},
        "results": len(found),
        "failed": found.failed,
        "notes": found.notes + ([] if preview else imports.describe_conflicts(run, found, added)),
        "added": added,
    }


@router.get("projects/{uuid:project_id}/archive", openapi_extra=gives_file("application/zip"))
def export_project(request: UserRequest, project_id: UUID) -> Download:
    """The whole project, for another server to import."""
    return archive_export.download(lookups.project(request, project_id))


@router.post("teams/{uuid:team_id}/archives", response={201: ProjectAnswer}, openapi_extra=TAKES_FILE)
def import_project(request: UserRequest, team_id: UUID) -> Status:
    """Adds an exported project. It takes the permission to set up code."""
    team = lookups.team(request, team_id, Role.EDITOR)
    archive_import.require_permission(request.user)
    with tempfile.TemporaryFile() as file:
        file.writelines(body_chunks(request))
        return Status(201, archive_import.read_archive(file, team, request.user))
