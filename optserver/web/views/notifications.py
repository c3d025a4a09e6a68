"""A team's destinations, and the choice among them for a project or a run."""

from collections import defaultdict
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from optserver.access import lookups
from optserver.core.errors import InputError
from optserver.notifications import destinations, subscriptions
from optserver.runs.models import Occasion, Project, Run
from optserver.teams import links
from optserver.teams.models import Role
from optserver.web.forms import answers
from optserver.web.views.teams import team_tab


def list_destinations(request: HttpRequest, team_id: UUID) -> HttpResponse:
    team = lookups.team(request, team_id)
    if request.method == "POST":
        name, url = request.POST.get("name", ""), request.POST.get("url", "")
        added = destinations.add(team, name, url, lookups.administrator(request))
        messages.success(request, f"{added} is added. Send it a test to see that it works.")
        return answers.go_to(request, request.path)
    return team_tab(request, team, "destinations", destinations=destinations.list_of(team))


@require_POST
def remove_destination(request: HttpRequest, team_id: UUID, destination_id: int) -> HttpResponse:
    team, user = lookups.team(request, team_id), lookups.administrator(request)
    destinations.remove(get_object_or_404(team.destinations, pk=destination_id), user)
    return redirect("destinations", team_id)


@require_POST
def send_test(request: HttpRequest, team_id: UUID, destination_id: int) -> HttpResponse:
    team, _ = lookups.team(request, team_id), lookups.administrator(request)
    destinations.send_test(get_object_or_404(team.destinations, pk=destination_id), links.origin(request))
    return redirect("destinations", team_id)


def choose_for_project(request: HttpRequest, project_id: UUID) -> HttpResponse:
    project = lookups.project(request, project_id, _find_role(request))
    return _choose(request, project, project)


def choose_for_run(request: HttpRequest, run_id: UUID) -> HttpResponse:
    run = lookups.run(request, run_id, _find_role(request)).run
    return _choose(request, run, run.project)


def _find_role(request: HttpRequest) -> Role:
    return Role.EDITOR if request.method == "POST" else Role.VIEWER


def _choose(request: HttpRequest, subject: Project | Run, project: Project) -> HttpResponse:
    if request.method == "POST":
        subscriptions.choose(subject, _read_choices(request), links.origin(request), lookups.user(request))
        messages.success(request, "The notifications are saved.")
        return redirect(subject)
    run = subject if isinstance(subject, Run) else None
    own, inherited = subscriptions.list_choices(subject), subscriptions.list_choices(project) if run else {}
    rows = [
        (each, [(o, o in own.get(each.pk, ()), o in inherited.get(each.pk, ())) for o in Occasion])
        for each in destinations.list_of(project.team)
    ]
    context = {"project": project, "run": run, "rows": rows, "occasions": Occasion.labels, "inherits": bool(inherited)}
    return render(request, "teams/notifications.html", context | {"can_edit": lookups.can_edit(request, project.team)})


def _read_choices(request: HttpRequest) -> subscriptions.Choices:
    """Each ticked box is a destination's id, a space and an occasion."""
    choices = defaultdict(list)
    for ticked in request.POST.getlist("notify"):
        key, _, occasion = ticked.partition(" ")
        if not key.isdecimal() or len(key) > 18:
            raise InputError("notify: should be a destination's id and an occasion")
        choices[int(key)].append(occasion)
    return choices
