"""What solvers show beside their results: their progress, and their pictures."""

import re
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.gzip import gzip_page

from optserver.access import lookups
from optserver.findings import pictures, progress_chart
from optserver.runs.models import Attempt
from optserver.teams.models import Role
from optserver.transfer.downloads import Download, stored_file
from optserver_worker.pictures import find_media_type

# Opened by itself, an SVG is a page. This gives it no script, no form, no other file and no origin.
PICTURE_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"


@gzip_page
def progress(request: HttpRequest, run_id: UUID) -> HttpResponse:
    run = lookups.run(request, run_id).run
    chosen, seen = (map(int, re.findall("[0-9]{1,9}", request.GET.get(key, ""))) for key in ("evaluations", "cursor"))
    return JsonResponse(progress_chart.describe(run, request.GET.get("column", ""), list(chosen), next(seen, None)))


def list_pictures(request: HttpRequest, run_id: UUID, number: int) -> JsonResponse:
    found = pictures.list_pictures(lookups.run(request, run_id, Role.VIEWER).run, number)
    return JsonResponse({"pictures": [{"name": picture.name, "url": picture.url} for picture in found]})


def show_picture(request: HttpRequest, run_id: UUID, number: int, attempt_id: UUID, path: str) -> Download:
    """Its type comes from its name alone, and browsers are told not to guess another."""
    run = lookups.run(request, run_id, Role.VIEWER).run
    attempts = Attempt.objects.filter(evaluation__run=run, evaluation__number=number).only("kept")
    if (media_type := find_media_type(path)) is None:
        raise Http404
    response = stored_file(get_object_or_404(attempts, pk=attempt_id).kept, path)
    response["Content-Type"], response["X-Content-Type-Options"] = media_type, "nosniff"
    response["Content-Disposition"] = response["Content-Disposition"].replace("attachment", "inline", 1)
    response["Content-Security-Policy"] = PICTURE_POLICY
    response["Cache-Control"] = "private, max-age=3600"
    return response
