"""Starting, following and steering a study."""

from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from optserver.access import bin, lookups
from optserver.coordinator import studies
from optserver.core.errors import InputError
from optserver.findings import study_findings
from optserver.runs.models import Study
from optserver.teams.models import Role
from optserver.transfer.downloads import Download, file_name
from optserver.web.forms.study import StudyForm


def new(request: HttpRequest, project_id: UUID) -> HttpResponse:
    project = lookups.project(request, project_id, Role.EDITOR)
    form = StudyForm(request.POST or None, project.problem.run)
    if form.is_valid():
        try:
            return redirect(studies.start(project, lookups.user(request), form.plan()))
        except InputError as error:
            form.add_error(None, str(error))
    return render(request, "studies/new.html", {"project": project, "form": form})


def page(request: HttpRequest, study_id: UUID) -> HttpResponse:
    return render(request, "studies/page.html", _context(request, lookups.study(request, study_id)))


def export(request: HttpRequest, study_id: UUID) -> Download:
    study = lookups.study(request, study_id)
    return Download([study_findings.as_csv(study_findings.findings(study))], file_name(study.title, ".csv"))


@require_POST
def steer(request: HttpRequest, study_id: UUID) -> HttpResponse:
    study, user = lookups.study(request, study_id, Role.EDITOR), lookups.user(request)
    match request.POST.get("action"):
        case "pause":
            studies.pause(study, user=user)
        case "resume":
            studies.resume(study, user)
        case "cancel":
            studies.cancel(study, user)
        case "delete":
            bin.discard(study, user)
            messages.success(request, f"{study} is in the bin. An owner can restore it from the team's page.")
            return redirect(study.project)
        case _:
            raise InputError("a study can be paused, resumed, cancelled or deleted")
    return redirect(study)


def _context(request: HttpRequest, study: Study) -> dict[str, Any]:
    found, can_edit = study_findings.findings(study), lookups.can_edit(request, study.team)
    ranked = [(found.variants.index(variant), variant) for variant in found.ranked()]
    return {"study": study, "found": found, "data": asdict(found), "ranked": ranked, "can_edit": can_edit}
