"""Moving a project to another team."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from optserver.access import lookups, moving
from optserver.core.errors import InputError
from optserver.teams.models import Role


def move_project(request: HttpRequest, project_id: UUID) -> HttpResponse:
    project, user = lookups.project(request, project_id, Role.OWNER), lookups.user(request)
    form = forms.Form(request.POST if request.method == "POST" else None)
    teams = moving.find_destinations(project, user)
    form.fields["team"] = forms.ModelChoiceField(teams, label="To the team", empty_label=None)
    if form.is_valid():
        try:
            moving.move_project(project, form.cleaned_data["team"], user)
        except InputError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, f"{project} now belongs to {project.team}.")
            return redirect(project)
    return render(request, "projects/move.html", {"project": project, "form": form})
