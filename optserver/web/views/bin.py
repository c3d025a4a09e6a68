"""Moving things to the bin, restoring them, and deleting them for good."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import filesizeformat
from django.views.decorators.http import require_POST

from optserver.access import bin, lookups
from optserver.runs.models import Evaluation
from optserver.teams.models import Role
from optserver.web.views.teams import team_tab


def page(request: HttpRequest, team_id: UUID) -> HttpResponse:
    team = lookups.team(request, team_id, Role.OWNER)
    return team_tab(request, team, "bin", things=[(bin.kind(thing), thing) for thing in bin.contents(team)])


@require_POST
def restore(request: HttpRequest, team_id: UUID, thing_id: UUID) -> HttpResponse:
    bin.restore(thing := lookups.binned(request, team_id, thing_id), lookups.user(request))
    messages.success(request, f"{thing} is restored.")
    return redirect("team-bin", team_id)


def erase(request: HttpRequest, team_id: UUID) -> HttpResponse:
    """Lists what would be lost, and on a POST deletes just that."""
    team = lookups.team(request, team_id, Role.OWNER)
    if request.method == "POST":
        _erase_listed(request, bin.contents(team))
        return redirect("team-bin", team_id)
    named = request.GET.getlist("thing")
    things = [thing for thing in bin.contents(team) if not named or str(thing.pk) in named]
    if not things:
        return redirect("team-bin", team_id)
    return team_tab(request, team, "erase", things=[_count_losses(thing) for thing in things])


def _erase_listed(request: HttpRequest, contents: list[bin.Binned]) -> None:
    listed = request.POST.getlist("thing")
    things = [thing for thing in contents if _identify_stay(thing) in listed]
    if things:
        freed = bin.erase(things, lookups.user(request))
        gone = f"{things[0].title} is" if len(things) == 1 else f"{len(things):,} things are"
        space = f" That freed {filesizeformat(freed)} of files." if freed else ""
        messages.success(request, f"{gone} deleted for good.{space}")
    if len(things) < len(listed):
        messages.warning(request, "The bin has changed since that list was made. Whatever was restored since is kept.")


def _identify_stay(thing: bin.Binned) -> str:
    """What is restored and deleted again may have grown meanwhile, so it no longer counts as listed."""
    return f"{thing.pk} {thing.deleted_at}"


def _count_losses(thing: bin.Binned) -> tuple[str, bin.Binned, str, int, int]:
    runs = bin.runs_in(thing)
    evaluations = Evaluation.objects.filter(run__in=runs)
    return bin.kind(thing), thing, _identify_stay(thing), runs.count(), evaluations.count()


@require_POST
def discard_map(request: HttpRequest, dataset_id: UUID) -> HttpResponse:
    _discard(request, lookups.dataset(request, dataset_id, Role.EDITOR))
    return redirect("maps")


@require_POST
def discard_project(request: HttpRequest, project_id: UUID) -> HttpResponse:
    _discard(request, lookups.project(request, project_id, Role.EDITOR))
    return redirect("home")


@require_POST
def discard_run(request: HttpRequest, run_id: UUID) -> HttpResponse:
    run = lookups.run(request, run_id, Role.EDITOR).run
    _discard(request, run)
    return redirect(run.project)


def _discard(request: HttpRequest, thing: bin.Binned) -> None:
    bin.discard(thing, lookups.user(request))
    messages.success(request, f"{thing} is in the bin. An owner can restore it from the team's page.")
