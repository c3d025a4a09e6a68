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
    """Lists what would be lost, and on a POST deletes just that: not what came into the bin since."""
    team = lookups.team(request, team_id, Role.OWNER)
    named = (request.POST if request.method == "POST" else request.GET).getlist("thing")
    things = bin.contents(team)
    if named or request.method == "POST":
        things = [thing for thing in things if str(thing.pk) in named]
    if not things:
        return redirect("team-bin", team_id)
    if request.method != "POST":
        return team_tab(request, team, "erase", things=[_losses(thing) for thing in things])
    freed = bin.erase(things, lookups.user(request))
    gone = f"{things[0].title} is" if len(things) == 1 else f"{len(things):,} things are"
    space = f" That freed {filesizeformat(freed)} of files." if freed else ""
    messages.success(request, f"{gone} deleted for good.{space}")
    return redirect("team-bin", team_id)


def _losses(thing: bin.Binned) -> tuple[str, bin.Binned, int, int]:
    runs = bin.runs_in(thing)
    return bin.kind(thing), thing, runs.count(), Evaluation.objects.filter(run__in=runs).count()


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
