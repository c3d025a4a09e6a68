"""A team's members, invitations and audit log."""

from typing import Any
from uuid import UUID

from django.contrib import auth, messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from optserver.access import lookups, rights
from optserver.core.errors import InputError
from optserver.teams import links, members
from optserver.teams.models import Invitation, Role, Team
from optserver.web.forms.accounts import SignUpForm
from optserver.web.new_secrets import redirect_with_secret, render_with_secret
from optserver.web.views import errors

ENTRIES_ON_A_PAGE = 100


def teams(request: HttpRequest) -> HttpResponse:
    found = Team.objects.with_role(lookups.user(request), Role.VIEWER)
    if len(found) == 1:
        return redirect(found[0])
    counted = Team.objects.filter(pk__in=found).annotate(size=Count("memberships")).order_by("created_at")
    return render(request, "teams/list.html", {"teams": counted})


@require_POST
def create(request: HttpRequest) -> HttpResponse:
    return redirect(members.create_team(request.POST.get("name", ""), lookups.administrator(request)))


def team_tab(request: HttpRequest, team: Team, tab: str, **context: Any) -> HttpResponse:
    is_owner = team.role_of(request.user) == Role.OWNER
    context |= {"team": team, "team_tab": tab, "is_owner": is_owner}
    return render_with_secret(request, f"teams/{tab}.html", context)


def page(request: HttpRequest, team_id: UUID) -> HttpResponse:
    team = lookups.team(request, team_id)
    return team_tab(
        request,
        team,
        "members",
        memberships=team.memberships.select_related("user").order_by("-role", "user__username"),
        invitations=Invitation.valid().filter(team=team).select_related("created_by").order_by("pk"),
        token_makers=set(team.worker_tokens.values_list("created_by", flat=True)),
        roles=Role,
    )


def list_audit_log(request: HttpRequest, team_id: UUID) -> HttpResponse:
    team = lookups.team(request, team_id)
    entries = Paginator(team.audit_log.all(), ENTRIES_ON_A_PAGE).get_page(request.GET.get("page"))
    return team_tab(request, team, "audit_log", page=entries)


@require_POST
def rename(request: HttpRequest, team_id: UUID) -> HttpResponse:
    team = lookups.team(request, team_id, Role.OWNER)
    members.rename_team(team, request.POST.get("name", ""), lookups.user(request))
    return redirect(team)


@require_POST
def invite(request: HttpRequest, team_id: UUID) -> HttpResponse:
    team = lookups.team(request, team_id, Role.OWNER)
    _, path = members.invite(team, _role(request), request.POST.get("name", ""), lookups.user(request))
    label = f"This link lets one person join, within {members.INVITATION_LIFETIME.days} days."
    return redirect_with_secret(request, team.get_absolute_url(), links.absolute(request, path), label)


@require_POST
def revoke_invitation(request: HttpRequest, team_id: UUID, invitation_id: int) -> HttpResponse:
    team = lookups.team(request, team_id, Role.OWNER)
    members.revoke_invitation(get_object_or_404(team.invitations, pk=invitation_id), lookups.user(request))
    return redirect(team)


@never_cache
def invitation(request: HttpRequest, secret: str) -> HttpResponse:
    if (found := Invitation.find(secret)) is None:
        return errors.dead_link(request)
    form = None if request.user.is_authenticated else SignUpForm(request.POST or None)
    if request.method != "POST" or (form and not form.is_valid()):
        is_of_use = form is not None or members.is_of_use(found, lookups.user(request))
        return render(request, "teams/invitation.html", {"invitation": found, "form": form, "is_of_use": is_of_use})
    with transaction.atomic():
        if not Invitation.objects.select_for_update().filter(pk=found.pk):  # it was used while the form was checked
            return errors.dead_link(request)
        user = form.save() if form else lookups.user(request)
        members.accept(found, user)
    auth.login(request, user)
    messages.success(request, f"You have joined {found.team}.")
    return redirect("home")


@require_POST
def set_role(request: HttpRequest, team_id: UUID, user_id: int) -> HttpResponse:
    team = lookups.team(request, team_id, Role.OWNER)
    membership = get_object_or_404(team.memberships, user=user_id)
    rights.set_role(membership, role := _role(request), lookups.user(request))
    messages.success(request, f"{membership.user} now has the role of {role.word}.")
    return redirect(team)


@require_POST
def remove(request: HttpRequest, team_id: UUID, user_id: int) -> HttpResponse:
    leaves = user_id == request.user.pk
    team = lookups.team(request, team_id, Role.VIEWER if leaves else Role.OWNER)
    rights.remove_member(get_object_or_404(team.memberships, user=user_id), lookups.user(request))
    return redirect("home") if leaves else redirect(team)


def _role(request: HttpRequest) -> Role:
    try:
        return Role[request.POST.get("role", "").upper()]
    except KeyError:
        raise InputError("role: should be viewer, editor or owner") from None
