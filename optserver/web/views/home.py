"""The first page: projects, and examples to start from."""

from uuid import UUID

from django.db.models import Count, OuterRef, Q, Subquery
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from optserver.access import lookups
from optserver.runs import events
from optserver.runs.models import Project, Run
from optserver.teams.models import Role, Team
from optserver.transfer import examples


def home(request: HttpRequest) -> HttpResponse:
    user = lookups.user(request)
    listed = Run.objects.listed().filter(is_trial=False)
    found = (
        Project.objects.visible_to(user)
        .defer("definition", "files")
        .annotate(
            latest=Subquery(listed.filter(project=OuterRef("pk")).values("pk")[:1]),
            run_count=Count(
                "runs", filter=Q(runs__deleted_at=None, runs__study__deleted_at=None, runs__is_trial=False)
            ),
        )
    )
    latest = {run.project_id: run for run in events.with_cursors(listed.filter(pk__in=found.values("latest")))}
    rows = sorted(((p, latest.get(p.pk)) for p in found), key=lambda row: (row[1] or row[0]).created_at, reverse=True)
    editable = set(Team.objects.with_role(user, Role.EDITOR))
    own = set(user.memberships.values_list("team", flat=True))
    teams = sorted(Team.objects.with_role(user, Role.VIEWER), key=lambda team: team.pk not in own)
    context = {
        "sections": [(team, team in editable, [row for row in rows if row[0].team_id == team.pk]) for team in teams],
        # With several teams, the cards would not say to which of them they add.
        "example_team": teams[0] if len(teams) == 1 and editable and not rows else None,
        "examples": examples.by_name().values(),
        "is_live": any(run.state == Run.State.RUNNING for run in latest.values()),
    }
    return render(request, "projects/home.html", context)


def list_examples(request: HttpRequest, team_id: UUID) -> HttpResponse:
    team = lookups.team(request, team_id, Role.EDITOR)
    return render(request, "projects/examples.html", {"example_team": team, "examples": examples.by_name().values()})


@require_POST
def add_example(request: HttpRequest, team_id: UUID, example: str) -> HttpResponse:
    team, user = lookups.team(request, team_id, Role.EDITOR), lookups.user(request)
    if (found := examples.by_name().get(example)) is None:
        raise Http404
    if found.archive and "finished" in request.POST:
        project = examples.open_archive(found.archive, team, user)
        return redirect(project.runs.first() or project)
    return redirect(found.add(team, user))
