"""The Workers page."""

from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from optserver.access import lookups
from optserver.dispatch import eligibility, worker_health, worker_status
from optserver.runs import licences
from optserver.runs.models import Licence, Run, Worker
from optserver.teams import links
from optserver.teams.models import Role, Team, WorkerToken
from optserver.web.new_secrets import redirect_with_secret, render_with_secret


def page(request: HttpRequest) -> HttpResponse:
    context = {
        "server": links.absolute(request, "/").rstrip("/"),
        "is_loopback": not settings.PUBLIC_URL and request.get_host().startswith(("127.", "localhost", "[::1]")),
    }
    return render_with_secret(request, "workers/page.html", context | _read_lists(request))


def table(request: HttpRequest) -> HttpResponse:
    """The parts of the page that refresh themselves."""
    return render(request, "workers/refreshed.html", _read_lists(request))


@require_POST
def create_token(request: HttpRequest, team_id: UUID) -> HttpResponse:
    team = lookups.team(request, team_id, Role.OWNER)
    _, secret = worker_status.issue_token(team, request.POST.get("name", ""), lookups.user(request))
    return redirect_with_secret(request, reverse("workers"), secret, "The new worker token. It is filled in below too.")


@require_POST
def revoke_token(request: HttpRequest, team_id: UUID, token_id: int) -> HttpResponse:
    team = lookups.team(request, team_id, Role.OWNER)
    worker_status.revoke_token(get_object_or_404(team.worker_tokens, pk=token_id), team, lookups.user(request))
    return redirect("workers")


@require_POST
def set_licence(request: HttpRequest, team_id: UUID) -> HttpResponse:
    team = lookups.team(request, team_id, Role.OWNER)
    licences.set_seats(team, request.POST.get("name", ""), request.POST.get("seats", ""), lookups.user(request))
    return redirect(reverse("workers", fragment="licences"))


@require_POST
def let_back(request: HttpRequest, run_id: UUID, worker_id: UUID) -> HttpResponse:
    run = lookups.run(request, run_id, Role.EDITOR).run
    worker = get_object_or_404(worker_status.visible_to(lookups.user(request)), pk=worker_id)
    worker_health.let_back(worker, run)
    messages.success(request, f"{worker} may take work of {run} again.")
    return redirect("workers")


def _read_lists(request: HttpRequest) -> dict[str, Any]:
    user = lookups.user(request)
    entries, available = worker_status.describe_workers(user), eligibility.available()
    present = [entry for entry in entries if entry.is_connected]
    running = Run.objects.visible_to(user).filter(state=Run.State.RUNNING).select_related("project")
    needing_workers = [run for run in running if not run.problem.is_manual]
    owned = Team.objects.with_role(user, Role.OWNER).order_by("created_at")
    tokens = WorkerToken.objects.filter(team__in=owned).select_related("team", "created_by")
    return {
        "owned_teams": owned,
        "tokens": tokens.annotate(connected=Count("workers", Q(workers__in=Worker.objects.connected()))),
        "licences": Licence.objects.filter(team__in=owned).select_related("team"),
        "entries": entries,
        "connected": len(present),
        "slots": sum(entry.worker.slots for entry in present),
        "running": sum(entry.running for entry in present),
        "finished": worker_status.count_recent_calls(user),
        "waiting": [
            (run, eligibility.remark(run, 0)) for run in needing_workers if not eligibility.slots_for(run, available)
        ],
        "editable_teams": list(Team.objects.with_role(user, Role.EDITOR).values_list("pk", flat=True)),
    }
