"""A run's share links."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from optserver.access import lookups, sharing
from optserver.runs.models import Run, ShareLink
from optserver.teams import links
from optserver.teams.models import Role
from optserver.web.forms.cells import read_number
from optserver.web.new_secrets import redirect_with_secret, render_with_secret
from optserver.web.views import errors


def page(request: HttpRequest, run_id: UUID) -> HttpResponse:
    run = lookups.run(request, run_id, Role.EDITOR).run
    if request.method == "POST":
        days = read_number(text) if (text := request.POST.get("days")) else None
        _, path = sharing.share(run, request.POST.get("name", ""), days, lookups.user(request))
        return redirect_with_secret(request, request.path, links.absolute(request, path), "Your new share link.")
    found = ShareLink.valid().filter(run=run).select_related("created_by").order_by("pk")
    return render_with_secret(request, "teams/share.html", {"run": run, "links": found})


@require_POST
def revoke(request: HttpRequest, run_id: UUID, link_id: int) -> HttpResponse:
    run = lookups.run(request, run_id, Role.EDITOR).run
    sharing.revoke(get_object_or_404(run.share_links, pk=link_id), lookups.user(request))
    messages.success(request, "The link is revoked.")
    return redirect("run-share", run_id)


@never_cache
def open_link(request: HttpRequest, secret: str) -> HttpResponse:
    """Leads to the run's own address, with any selection and filters that follow the link."""
    if (link := ShareLink.find(secret)) is None or not Run.objects.outside_the_bin().filter(pk=link.run_id).exists():
        return errors.dead_link(request)
    lookups.remember(request, link)
    return redirect(reverse("run", args=[link.run_id], query=request.GET))
