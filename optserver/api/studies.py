"""Studies: a project repeated over seeds and a grid of settings."""

from datetime import datetime
from typing import Any
from uuid import UUID

from ninja import Query, Router, Status
from pydantic import Field

from optserver.access import bin, lookups
from optserver.api.auth import UserRequest
from optserver.api.messages import Answer, Page, Paging, page_of
from optserver.coordinator import studies
from optserver.findings import study_findings
from optserver.runs.models import Run, Study
from optserver.teams import links
from optserver.teams.models import Role

router = Router(tags=["studies"])


class StudyAnswer(Answer):
    id: UUID
    project_id: UUID
    name: str
    state: Run.State
    variants: list[dict[str, Any]] = Field(description="The settings that it compares")
    created_at: datetime
    url: str = Field(description="Its page")


@router.get("projects/{uuid:project_id}/studies", response=Page[StudyAnswer])
def list_studies(request: UserRequest, project_id: UUID, paging: Query[Paging]) -> dict[str, Any]:
    """The latest first."""
    everything = lookups.project(request, project_id).studies.filter(deleted_at=None)
    return page_of(everything, paging, lambda page: [_described(request, study) for study in page])


@router.post("projects/{uuid:project_id}/studies", response={201: StudyAnswer})
def start_study(request: UserRequest, project_id: UUID, body: studies.StudySettings) -> Status:
    """Runs each combination of the grid's values once for each seed."""
    study = studies.start(lookups.project(request, project_id, Role.EDITOR), request.user, body)
    return Status(201, _described(request, study))


@router.get("studies/{uuid:study_id}", response=StudyAnswer)
def get_study(request: UserRequest, study_id: UUID) -> dict[str, Any]:
    """Its state and variants."""
    return _described(request, lookups.study(request, study_id))


@router.get("studies/{uuid:study_id}/findings", response=study_findings.Findings)
def get_study_findings(request: UserRequest, study_id: UUID) -> study_findings.Findings:
    """For each variant, the median and quartiles of its convergence so far, and its runs."""
    return study_findings.findings(lookups.study(request, study_id))


@router.post("studies/{uuid:study_id}/pause", response=StudyAnswer)
def pause_study(request: UserRequest, study_id: UUID) -> dict[str, Any]:
    """Hands out no more work. Solvers under way finish."""
    studies.pause(study := lookups.study(request, study_id, Role.EDITOR), user=request.user)
    return _described(request, study)


@router.post("studies/{uuid:study_id}/resume", response=StudyAnswer)
def resume_study(request: UserRequest, study_id: UUID) -> dict[str, Any]:
    """Goes on with every run that has not finished."""
    studies.resume(study := lookups.study(request, study_id, Role.EDITOR), user=request.user)
    return _described(request, study)


@router.post("studies/{uuid:study_id}/cancel", response=StudyAnswer)
def cancel_study(request: UserRequest, study_id: UUID) -> dict[str, Any]:
    """Ends its runs, and the solvers under way."""
    studies.cancel(study := lookups.study(request, study_id, Role.EDITOR), user=request.user)
    return _described(request, study)


@router.delete("studies/{uuid:study_id}", response={204: None})
def delete_study(request: UserRequest, study_id: UUID) -> None:
    """Cancels it and moves it to the bin."""
    bin.discard(lookups.study(request, study_id, Role.EDITOR), request.user)


def _described(request: UserRequest, study: Study) -> dict[str, Any]:
    url = links.absolute(request, study.get_absolute_url())
    return vars(study) | {"state": studies.state(study), "variants": study.variants, "url": url}
