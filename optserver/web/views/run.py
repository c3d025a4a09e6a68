"""A run's page, and the data that it loads."""

import re
from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.middleware.csrf import get_token
from django.middleware.gzip import GZipMiddleware
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.gzip import gzip_page

from optserver.access import lookups
from optserver.core import limits
from optserver.core.analysis import fit
from optserver.core.plans import as_optimization
from optserver.core.stopping import StoppingRules
from optserver.findings import details, report
from optserver.runs import notes, steering
from optserver.runs.models import Run
from optserver.teams.models import Role
from optserver.transfer.downloads import Download, file_name
from optserver.web.live import findings, messages

MOST_COMPRESSED = 500_000  # bytes of a snapshot; floats shrink so little that more would only delay the page
MOST_NOTES = 500  # the latest

_compress = GZipMiddleware(HttpResponse).process_response


@gzip_page
def page(request: HttpRequest, run_id: UUID) -> HttpResponse:
    granted = lookups.run(request, run_id)
    run, problem = granted.run, granted.run.problem
    if run.is_trial and run.evaluations.count() == 1:
        return redirect("evaluation", run.pk, 1)
    context = {
        "run": run,
        "access": granted,
        "problem": problem,
        "parent": Run.objects.visible_to(request.user).filter(pk=run.parent_id).first() if run.parent_id else None,
        "stopping_fields": [
            (key, field)
            for key, field in StoppingRules.model_fields.items()
            if (key != "stop_at_value" or len(problem.objectives) == 1)
            and (key != "stop_after" or not problem.is_manual)
        ],
        "optimization": as_optimization(problem) if problem.run.is_plan else None,
        "shows_fit": fit.is_shown(problem),
        "solver_changes": steering.describe_solver_changes(run) if granted.can_edit else "",
        "page": script_data(request, granted),
    }
    return render(request, "run/page.html", context)


def script_data(request: HttpRequest, granted: lookups.RunAccess) -> dict[str, Any]:
    """What the scripts of a run's pages start from."""
    run = granted.run
    return {
        "columns": messages.columns(run.problem),
        "curveLabels": [(name, asdict(labels)) for name, labels in details.label_curves(run.problem).items()],
        "units": list(run.problem.units.items()),
        "targets": {name: curve.model_dump() for name, curve in details.targets(run.problem).items()},
        "mostEvaluations": limits.EVALUATIONS,
        "runsCode": bool(run.problem.solver and run.problem.solver.runs_code),
        "isMember": granted.is_member,
        "mayEdit": granted.can_edit,
        "csrfToken": get_token(request) if granted.can_edit else "",
        "urls": {"run": run.get_absolute_url(), "workers": reverse("workers")},
    }


def snapshot(request: HttpRequest, run_id: UUID) -> HttpResponseBase:
    frame = messages.snapshot(run_id, lookups.run(request, run_id).run.is_for_guest)
    response = HttpResponse(frame, content_type="application/octet-stream")
    return _compress(request, response) if len(frame) < MOST_COMPRESSED else response


def finding(request: HttpRequest, run_id: UUID, name: str) -> HttpResponse:
    granted = lookups.run(request, run_id)
    analyse = (findings.FOR_MEMBERS if granted.is_member else findings.FOR_GUESTS).get(name)
    if analyse is None:
        raise Http404
    return HttpResponse(findings.finding(granted.run, analyse), content_type="application/json")


def notes_and_shortlist(request: HttpRequest, run_id: UUID) -> JsonResponse:
    """A share link shows the shortlist, and no notes."""
    granted = lookups.run(request, run_id)
    written = granted.run.notes.reverse() if granted.is_member else granted.run.notes.none()
    if re.fullmatch("[0-9]{1,9}", about := request.GET.get("evaluation", "")):
        written = written.filter(evaluation=int(about))
    described = [
        {
            "id": note.pk,
            "evaluation": note.evaluation,
            "author": note.author_name,
            "at": note.created_at,
            "text": note.text,
            "mayRemove": granted.can_edit and (note.author_id == request.user.pk or granted.role == Role.OWNER),
        }
        for note in written[:MOST_NOTES]
    ]
    return JsonResponse({"notes": described, "shortlist": notes.shortlist(granted.run)})


def download_report(request: HttpRequest, run_id: UUID) -> Download:
    granted = lookups.run(request, run_id)
    return Download([report.as_html(granted.run, for_member=granted.is_member)], file_name(granted.run.title, ".html"))
