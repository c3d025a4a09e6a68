"""Attaching a solver by pointing: at the numbers of its input deck, and then at those that it wrote."""

import re
from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from optserver.access import lookups
from optserver.core.errors import InputError
from optserver.core.problem import EXPORT_COLUMNS
from optserver.core.space import Space
from optserver.findings.trial_files import Reading, TrialFiles, find_latest_trial
from optserver.formats import snapshot
from optserver.formats.problem_file import write_toml
from optserver.formats.rule_suggestions import suggest_rules
from optserver.runs import projects, steering
from optserver.runs.models import Evaluation, Project
from optserver.storage import files
from optserver.teams.models import Role
from optserver.web.forms import answers, cells, deck, pointed_outputs, problem_showing, uploads
from optserver_worker.job import EMPTY_FOLDER, PRINTED_FILES

MOST_MARKED_CELLS = 5_000  # of one output, that the page highlights
MOST_DRAWN_POINTS = 400


def create_from_deck(request: HttpRequest, team_id: UUID) -> HttpResponse:
    team, user = lookups.team(request, team_id, Role.EDITOR), lookups.user(request)
    _require_permission(request)
    if request.method != "POST":
        return render(request, "pointing/deck.html", {"team": team, "page": {"files": [], "variables": []}})
    upload = uploads.received(request)

    def read(path: str) -> bytes:
        if path not in upload.places:
            raise InputError(f"{path} is not among the chosen files")
        return upload.read(path)

    marked = deck.read_marked_decks(request.POST, None, read)
    entries = upload.store(user, None, marked.problem)
    with transaction.atomic():
        project = projects.create(team, marked.problem, entries | _store_templates(marked, entries), user)
        return _solve_once(request, project)


def mark_deck(request: HttpRequest, project_id: UUID) -> HttpResponse:
    project = _find_project(request, project_id)
    if request.method != "POST":
        return render(request, "pointing/deck.html", _describe_decks(project))
    with transaction.atomic():
        stored = projects.locked(project)
        answers.require_version(request, deck.compute_version(stored))
        entries = files.manifest(stored.files)
        templates = snapshot.list_templates(entries, stored.problem)
        marked = deck.read_marked_decks(request.POST, stored.problem, lambda path: files.read(entries, path), templates)
        projects.change_files(project, _store_templates(marked, entries), lookups.user(request), marked.problem)
        return _solve_once(request, project)


def choose_outputs(request: HttpRequest, project_id: UUID) -> HttpResponse:
    project = _find_project(request, project_id)
    if request.method != "POST":
        return render(request, "pointing/outputs.html", _describe_outputs(project))
    with transaction.atomic():
        stored = projects.locked(project)
        answers.require_version(request, problem_showing.version(stored.problem))
        problem = pointed_outputs.apply_cards(stored.problem, pointed_outputs.read_cards(request.POST))
        projects.ready(problem, files.manifest(stored.files))
        projects.update(project, problem, None, lookups.user(request))
    aimless = "" if problem.objectives else " With nothing to minimize or maximize, a run is a plan of experiments."
    messages.success(request, f"The outputs are saved.{aimless}")
    return answers.go_to(request, project.get_absolute_url())


def show_sample(request: HttpRequest, project_id: UUID) -> JsonResponse:
    sample = _open_trial(request, _find_project(request, project_id)).open(request.GET.get("path", ""))
    return JsonResponse({"text": sample.text})


def suggest_rule(request: HttpRequest, project_id: UUID) -> JsonResponse:
    path = request.GET.get("path", "")
    written = _open_trial(request, _find_project(request, project_id))
    sample = written.open(path)
    written.refuse_old_rows(path)
    line, character = (_read_whole(request, key) for key in ("line", "character"))
    found = suggest_rules(sample, line, character)
    in_file = {} if path in PRINTED_FILES else {"file": path}
    choices = [{"label": choice.label, "rule": cells.show_rule(in_file | choice.keys)} for choice in found.choices]
    return JsonResponse({"name": found.name, "choices": choices})


@require_POST
def preview_outputs(request: HttpRequest, project_id: UUID) -> JsonResponse:
    """What each of the form's outputs reads from the trial, and the problem file. Nothing is saved."""
    project = _find_project(request, project_id)
    cards = pointed_outputs.read_cards(request.POST)
    new_names = pointed_outputs.list_new_names(project.problem, cards)
    outputs, refusals = {}, {}
    for row, card in enumerate(cards):
        try:
            outputs[row] = pointed_outputs.read_output(card, new_names)
        except InputError as error:
            refusals[row] = Reading(failure=str(error))
    found = dict(zip(outputs, _open_trial(request, project).read_outputs(list(outputs.values())), strict=True))
    readings = [reading for _, reading in sorted((found | refusals).items())]
    try:
        problem_file = write_toml(pointed_outputs.apply_cards(project.problem, cards))
    except InputError as error:
        problem_file = f"# Not complete yet: {error}"
    return JsonResponse({"readings": list(map(_describe_reading, readings)), "problemFile": problem_file})


def _require_permission(request: HttpRequest) -> None:
    if not projects.may_set_up_code(lookups.user(request)):
        raise PermissionDenied("Attaching a solver takes the permission to set up code, which an administrator grants.")


def _find_project(request: HttpRequest, project_id: UUID) -> Project:
    project = lookups.project(request, project_id, Role.EDITOR)
    _require_permission(request)
    return project


def _open_trial(request: HttpRequest, project: Project) -> TrialFiles:
    """The one that the page shows, though a later one may have come."""
    if (trial := find_latest_trial(project, _read_whole(request, "trial") or None)) is None:
        raise InputError("Try one design first.")
    return TrialFiles(trial)


def _read_whole(request: HttpRequest, key: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text := request.GET.get(key, "0")):
        raise InputError(f"{key}: should be a whole number")
    return int(text)


def _store_templates(marked: deck.MarkedDecks, entries: files.Manifest) -> files.Manifest:
    return {path: files.store([content], entries[path].executable) for path, content in marked.templates.items()}


def _solve_once(request: HttpRequest, project: Project) -> HttpResponse:
    problem = project.problem
    steering.try_design(project, problem.design(Space(problem).midpoint()), lookups.user(request))
    return answers.go_to(request, reverse("project-outputs", args=[project.pk]))


def _describe_decks(project: Project) -> dict[str, Any]:
    problem, entries = project.problem, files.manifest(project.files)
    templates = snapshot.list_templates(entries, problem)
    listed = [
        {
            "path": path,
            "size": entries[path].size,
            "url": reverse("file-download", args=[project.pk, path]),
            "isTemplate": path in templates,
        }
        for path in dict.fromkeys([*templates, *entries])
        if not path.endswith(EMPTY_FOLDER)
    ]
    page = {
        "files": listed,
        "variables": [variable.name for variable in problem.variables],
        "delimiters": problem.solver.delimiters if problem.solver else None,
    }
    commands, version = deck.show_commands(problem), deck.compute_version(project)
    return {"project": project, "page": page, "commands": commands, "version": version}


def _describe_outputs(project: Project) -> dict[str, Any]:
    problem, trial = project.problem, find_latest_trial(project)
    context: dict[str, Any] = {"project": project, "trial": trial, "version": problem_showing.version(problem)}
    context["commands"] = deck.show_commands(problem)
    if trial is None:
        return context
    entries = files.manifest(project.files)
    templates = snapshot.list_templates(entries, problem)
    attempt = trial.attempts.defer("late_outputs").last()
    written = TrialFiles(trial)
    page = {
        "logUrl": reverse("evaluation-log", args=[trial.run_id, trial.number]),
        "paths": written.list_paths(),
        "printed": PRINTED_FILES,
        "cards": list(map(asdict, pointed_outputs.show_cards(problem))),
        "takenNames": [*(variable.name for variable in problem.variables), *problem.values, *EXPORT_COLUMNS],
        "targets": [path for path in entries if path not in templates and not path.endswith(EMPTY_FOLDER)],
    }
    return context | {
        "page": page,
        "case": written.case,
        "is_open": trial.status in Evaluation.OPEN,
        "log": attempt.log if attempt else "",
    }


def _describe_reading(reading: Reading) -> dict[str, Any]:
    value = reading.value
    points = value["y"] if isinstance(value, dict) else value if isinstance(value, list) else None
    shown: dict[str, Any] = {"kind": "number", "number": value}
    if points is not None:
        stride = 1 + len(points) // MOST_DRAWN_POINTS
        shown = {"kind": "list", "count": len(points), "y": points[::stride], "range": [min(points), max(points)]}
        shown |= {"kind": "curve", "x": value.get("x", [])[::stride]} if isinstance(value, dict) else {}
    places = [[cell.line, cell.start] for cell in reading.cells[:MOST_MARKED_CELLS]]
    return shown | {"failure": reading.failure, "path": reading.path, "places": places}
