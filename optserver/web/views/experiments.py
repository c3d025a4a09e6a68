"""A manual run's experiments: the designs to try, and typing or uploading their results."""

from uuid import UUID

from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET, require_POST

from optserver.access import lookups
from optserver.core.cases import list_entered_names
from optserver.core.errors import InputError, naming
from optserver.formats.grid import gather
from optserver.runs import experiments, results
from optserver.runs.models import Evaluation, Run
from optserver.teams.models import Role
from optserver.transfer import sheets
from optserver.transfer.downloads import Download
from optserver.web.forms import answers
from optserver.web.forms.experiments import (
    ExperimentFields,
    place_mistakes,
    read_experiments,
    read_numbers,
    show_experiment,
)

MOST_ON_A_PAGE = 25
MOST_FIELDS = 4000  # on a page; well within what the server takes of one form


def page(request: HttpRequest, run_id: UUID) -> HttpResponse:
    if request.method == "POST":
        run = lookups.run(request, run_id, Role.EDITOR).run
        _enter_typed(request, run, correct=False)
        return answers.go_to(request, request.path)
    granted = lookups.run(request, run_id, Role.VIEWER)
    run, problem = granted.run, granted.run.problem
    width = len(problem.variables) + len(list_entered_names(problem))
    size = max(min(MOST_FIELDS // width, MOST_ON_A_PAGE), 1)
    waiting = Paginator(experiments.find_waiting(run), size).get_page(request.GET.get("page"))
    context = {"run": run, "access": granted, "page": waiting, "experiments": _show(run, list(waiting))}
    return render(request, "run/experiments.html", context)


def correct_result(request: HttpRequest, run_id: UUID, number: int) -> HttpResponse:
    granted = lookups.run(request, run_id, Role.EDITOR)
    experiments.require_manual(run := granted.run)
    evaluation = get_object_or_404(run.evaluations.all(), number=number)
    if request.method == "POST":
        _enter_typed(request, run, correct=True)
        return answers.go_to(request, evaluation.get_absolute_url())
    context = {"run": run, "access": granted, "experiment": _show(run, [evaluation])[0]}
    return render(request, "run/correction.html", context)


@require_POST
def take_back_result(request: HttpRequest, run_id: UUID, number: int) -> HttpResponse:
    experiments.take_back_result(lookups.run(request, run_id, Role.EDITOR).run, number, lookups.user(request))
    messages.success(request, f"Evaluation {number} waits for a result again.")
    return redirect("run-experiments", run_id)


@require_GET
def download_sheet(request: HttpRequest, run_id: UUID, suffix: str) -> Download:
    return sheets.download_sheet(lookups.run(request, run_id, Role.VIEWER).run, suffix)


@require_POST
def upload_sheet(request: HttpRequest, run_id: UUID) -> HttpResponse:
    run = lookups.run(request, run_id, Role.EDITOR).run
    if not isinstance(file := request.FILES.get("sheet"), UploadedFile):
        raise InputError("Choose the sheet that you have filled in.")
    try:
        with naming(file.name):
            receipt = sheets.enter_sheet(run, gather(file.chunks()), lookups.user(request), "correct" in request.POST)
    except InputError as error:
        messages.error(request, str(error))
    else:
        _report(request, receipt)
    return redirect("run-experiments", run_id)


def _show(run: Run, evaluations: list[Evaluation]) -> list[ExperimentFields]:
    designs = dict(sheets.list_designs(run, evaluations))
    found = results.load(run, list(designs))
    firsts = dict(zip(found.numbers.tolist(), found.ranking.repeat_of.tolist(), strict=True))
    return [show_experiment(run.problem, each, designs[each.number], firsts[each.number]) for each in evaluations]


def _enter_typed(request: HttpRequest, run: Run, correct: bool) -> None:
    waiting = experiments.find_waiting(run).filter(number__in=list(read_numbers(request.POST)))
    typed = read_experiments(request.POST, run.problem, dict(sheets.list_designs(run, waiting)))
    try:
        _report(request, experiments.enter_results(run, typed, lookups.user(request), correct))
    except InputError as error:
        raise place_mistakes(error, typed) from None


def _report(request: HttpRequest, receipt: experiments.Receipt) -> None:
    messages.success(request, str(receipt))
    if receipt.warnings:
        messages.warning(request, "\n".join(receipt.warnings[: experiments.NAMED_NUMBERS]))
