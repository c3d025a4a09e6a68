"""The administrators' page of all accounts."""

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from optserver.access import lookups, rights
from optserver.teams import links, people
from optserver.web.new_secrets import redirect_with_secret, render_with_secret


def page(request: HttpRequest) -> HttpResponse:
    lookups.administrator(request)
    context = {
        "people": User.objects.order_by("username").prefetch_related("memberships__team"),
        "may_code": set(people.code_permission().user_set.values_list("pk", flat=True)),
    }
    return render_with_secret(request, "teams/people.html", context)


@require_POST
def set_code_permission(request: HttpRequest, user_id: int) -> HttpResponse:
    administrator = lookups.administrator(request)
    people.set_code_permission(get_object_or_404(User, pk=user_id), "granted" in request.POST, administrator)
    return redirect("people")


@require_POST
def set_active(request: HttpRequest, user_id: int) -> HttpResponse:
    administrator = lookups.administrator(request)
    rights.set_active(get_object_or_404(User, pk=user_id), "active" in request.POST, administrator)
    return redirect("people")


@require_POST
def set_administrator(request: HttpRequest, user_id: int) -> HttpResponse:
    administrator = lookups.administrator(request)
    rights.set_administrator(get_object_or_404(User, pk=user_id), "granted" in request.POST, administrator)
    return redirect("people")


@require_POST
def reset_link(request: HttpRequest, user_id: int) -> HttpResponse:
    administrator = lookups.administrator(request)
    person = get_object_or_404(User, pk=user_id, is_active=True)
    link = links.absolute(request, people.reset_path_for(person, administrator))
    label = f"With this link {person} can choose a new password, once, within a day."
    return redirect_with_secret(request, reverse("people"), link, label)
