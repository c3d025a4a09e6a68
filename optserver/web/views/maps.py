"""The pages of maps: a run's, alone or beside another's; and those of anyone's data."""

from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Count, Max
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET

from optserver.access import lookups
from optserver.core.errors import InputError
from optserver.findings import comparison
from optserver.maps import datasets
from optserver.runs.models import Dataset, Run
from optserver.teams import links
from optserver.teams.models import Role, Team
from optserver.web.forms import run_choices
from optserver.web.forms.maps import UploadForm
from optserver.web.views.run import script_data

PAGE_SIZE = 25


@require_GET
def of_run(request: HttpRequest, run_id: UUID) -> HttpResponse:
    shown = [lookups.run(request, run_id)]
    if beside := request.GET.get("beside"):
        try:
            shown.append(lookups.run(request, UUID(beside)))
        except ValueError:
            raise Http404 from None
    run = shown[0].run
    runs = [granted.run for granted in shown]
    others = run_choices.newest_first(Run.objects.visible_to(request.user).exclude(pk=run.pk))
    context = {
        "run": run,
        "access": shown[0],
        "runs": list(zip(runs, comparison.name_runs(runs), strict=True)),
        "choices": run_choices.group(others, run.project),
        "chosen": runs[-1].pk,
        "pages": [script_data(request, granted) for granted in shown],
    }
    return render(request, "maps/run.html", context)


def index(request: HttpRequest) -> HttpResponse:
    """The list, and the upload."""
    user = lookups.user(request)
    teams = Team.objects.with_role(user, Role.EDITOR)
    if request.method == "POST" and not teams.exists():
        raise PermissionDenied("This takes the role of editor.")
    form = UploadForm(teams, request.POST, request.FILES) if request.method == "POST" else UploadForm(teams)
    if form.is_valid():
        try:
            return redirect(datasets.upload(form.cleaned_data["team"], user, form.name, form.table()))
        except InputError as error:
            form.add_error("file", str(error))
    found = Dataset.objects.visible_to(user).select_related("team").order_by("-created_at")
    found = found.annotate(count=Count("generations"), size=Max("generations__size"))
    context = {
        "form": form if teams.exists() else None,
        "page": Paginator(found, PAGE_SIZE).get_page(request.GET.get("page")),
        "server": links.absolute(request, "/").rstrip("/"),
    }
    return render(request, "maps/index.html", context, status=400 if form.errors else 200)


@require_GET
def of_dataset(request: HttpRequest, dataset_id: UUID) -> HttpResponse:
    dataset = lookups.dataset(request, dataset_id)
    can_edit = lookups.can_edit(request, dataset.team)
    return render(
        request, "maps/dataset.html", {"dataset": dataset, "can_edit": can_edit, "timeless": not dataset.is_stream}
    )
