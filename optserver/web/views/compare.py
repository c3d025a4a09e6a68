"""Runs side by side: `?runs=ID,ID`, or `runs` once for each."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from pydantic_core import to_jsonable_python

from optserver.access import lookups
from optserver.core import limits
from optserver.core.errors import InputError
from optserver.findings import comparison
from optserver.runs.models import Run
from optserver.teams.models import Role
from optserver.web.forms import run_choices


def page(request: HttpRequest) -> HttpResponse:
    lookups.user(request)
    try:
        ids = list(dict.fromkeys(UUID(text) for text in ",".join(request.GET.getlist("runs")).split(",") if text))
    except ValueError:
        raise InputError("runs should be the ids of runs, with commas between them") from None
    if len(ids) > limits.COMPARED_RUNS:
        raise InputError(f"choose at most {limits.COMPARED_RUNS} runs to compare, not {len(ids)}")
    if not (runs := [lookups.run(request, run_id, Role.VIEWER).run for run_id in ids]):
        return render(request, "run/compare.html")
    compared = comparison.compare(runs)
    project = runs[0].project
    others = run_choices.newest_first(Run.objects.outside_the_bin().filter(project=project).exclude(pk__in=ids))
    is_full = len(runs) == limits.COMPARED_RUNS
    context = {
        "project": project,
        "comparison": compared,
        "choices": [] if is_full else run_choices.group(comparison.select_comparable(runs, others), project),
        "has_earlier": any(run.earlier for run in compared.runs),
        "page": to_jsonable_python(compared, exclude={"settings"}),
    }
    return render(request, "run/compare.html", context)
