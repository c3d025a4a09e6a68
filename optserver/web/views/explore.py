"""A run's page of predictions, and the data that it loads. static/js/explore/ draws them."""

import re
from collections.abc import Callable
from typing import Any
from uuid import UUID

import numpy as np
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from pydantic_core import to_json

from optserver.access import lookups
from optserver.core import blas
from optserver.core.analysis.thinning import thinned
from optserver.core.arrays import Floats
from optserver.core.errors import InputError
from optserver.core.prediction.optimum import find_best_design
from optserver.core.prediction.slices import Slicer, Window
from optserver.core.space import Space
from optserver.findings import details, solved_parts
from optserver.findings.exploring import RunModels, describe_version, models_of
from optserver.runs import notes, results
from optserver.runs.models import Run
from optserver.web.forms import answers, explore_query
from optserver.web.forms.explore_query import read_columns, read_point
from optserver.web.views.run import script_data

MOST_STARTS = 30  # of the front, and of the shortlist
NEAR = 0.1  # of each range, to either side, in the close view


def page(request: HttpRequest, run_id: UUID) -> HttpResponse:
    granted = lookups.run(request, run_id)
    problem = granted.run.problem
    free = Space(problem).free.tolist()
    variables = [variable.model_dump() | {"isFree": k in free} for k, variable in enumerate(problem.variables)]
    context = {
        "run": granted.run,
        "access": granted,
        "problem": problem,
        "usual_parts": solved_parts.USUAL_PARTS,
        "usual_budget": solved_parts.USUAL_BUDGET,
        "page": script_data(request, granted)
        | {"variables": variables, "units": problem.units, "hasConstraints": bool(problem.constraints)},
    }
    return render(request, "explore/page.html", context)


def _overview(run: Run, query: QueryDict) -> dict[str, Any]:
    """The models' version, the outputs, and the solved designs to start from."""
    models, found, baseline = models_of(run), results.load(run, with_other_outputs=True), details.baseline_of(run)
    predictor, best = models.explorer.predictor, models.explorer.best_row
    front = thinned(found.numbers[found.best_rows()], MOST_STARTS).tolist()
    wanted = [int(text) for text in query.getlist("evaluation")[:2] if re.fullmatch("[0-9]{1,9}", text)]
    labelled: list[tuple[str, list[int]]] = [
        (
            "Front"
            if len(front) > 1 and len(run.problem.objectives) > 1
            else "Best"
            if found.front.any()
            else "Closest",
            [] if best is None else [best + 1, *front],
        ),
        ("Baseline", [baseline.number] if baseline else []),
        ("Shortlist", notes.shortlist(run)[:MOST_STARTS]),
        ("", wanted),
    ]
    labels: dict[int, str] = {}
    for label, numbers in labelled:
        labels = labels | {n: label for n in numbers if 0 < n <= len(found) and n not in labels}
    starts = [
        {"number": n, "label": label, "point": found.points[n - 1], "values": _list_true_values(found, n - 1)}
        for n, label in labels.items()
    ]
    starts = [start for start in starts if predictor.space.can_place(start["point"][None])[0]]
    return {
        "version": models.version,
        "results": len(predictor.training.points),
        "outputs": predictor.names,
        "notable": models.explorer.list_notable_outputs(),
        "starts": [*starts, {"number": 0, "label": "Middle of the ranges", "point": predictor.space.midpoint()}],
    }


def _slices(run: Run, query: QueryDict) -> dict[str, Any]:
    models = _find_models(run, query)
    predictor, columns = models.explorer.predictor, read_columns(query, "variables", models.explorer.predictor.space)
    point = read_point(query, "at", predictor.space)
    if len(moved := read_columns(query, "moved", predictor.space)):
        point = models.slicer.complete(point[None], moved.tolist())[0]
    names = query.getlist("output")
    is_brief = "brief" in query  # until every constraint's model has been fitted
    slicer = Slicer(predictor, with_constraints=False) if is_brief else models.slicer
    along, section = slicer.slice(point, names, columns, _read_window(models, query))
    here, training = predictor.query(point[None]), predictor.training
    twins = np.flatnonzero((training.points == point).all(axis=1))[:1]
    solved = {name: training.values[name][row] for row in twins for name in names if name in training.values}
    return vars(section) | {
        "version": models.version,
        "point": point,
        "inactive": predictor.space.find_inactive(point[None])[0],
        "variables": columns,
        "along": along,
        "chanceFeasible": None if is_brief else predictor.predict_feasibility(here)[0],
        "chanceOfFailure": predictor.predict_failure(here)[0],
        "mistakes": [mistake.cause for mistake in predictor.space.list_mistakes(point)],
        "solved": {"number": training.rows[twins[0]] + 1, "values": solved} if len(twins) else None,
    }


def _plane(run: Run, query: QueryDict) -> dict[str, Any]:
    models = _find_models(run, query)
    space, training = models.explorer.predictor.space, models.explorer.predictor.training
    point, columns, name = (
        read_point(query, "at", space),
        read_columns(query, "variables", space),
        query.get("output", ""),
    )
    if len(set(columns)) != len(columns) or len(columns) != 2:
        raise InputError("Choose two different variables.")
    along, section = models.slicer.cut_plane(point, name, columns, _read_window(models, query))
    points = np.vstack([training.points, training.failed_points])
    designs = {
        "numbers": np.r_[training.rows, training.failed_rows] + 1,
        "places": points[:, columns],
        "remoteness": models.slicer.measure_remoteness(points, point, columns),
        "values": training.values.get(name, np.full(len(training.rows), np.nan)),  # failures follow, and have none
    }
    return vars(section) | {"variables": columns, "along": along, "designs": designs, "point": point}


def _summaries(run: Run, query: QueryDict) -> dict[str, Any]:
    return {name: _find_models(run, query).explorer.summarize(name) for name in query.getlist("output")}


def _limits(run: Run, query: QueryDict) -> Any:
    explorer = _find_models(run, query).explorer
    return explorer.active_constraints(explore_query.read_design(query, run.problem))


def _optimum(run: Run, query: QueryDict) -> Floats:
    predictor = _find_models(run, query).explorer.predictor
    held = [run.problem.variables[column].name for column in read_columns(query, "held", predictor.space)]
    return find_best_design(predictor, read_point(query, "at", predictor.space), held)


def _tolerances(run: Run, query: QueryDict) -> Any:
    design, scatter = explore_query.read_design(query, run.problem), explore_query.read_scatter(query, run.problem)
    return _find_models(run, query).explorer.tolerances(design, scatter, query.getlist("output"))


def _news(run: Run, query: QueryDict) -> dict[str, Any]:
    """What a page that stays open asks now and then."""
    found = results.load(run)
    asked = [int(text) for text in query.getlist("evaluation")[:1] if re.fullmatch("[0-9]{1,9}", text)]
    one = results.load(run, asked, with_other_outputs=True)
    listed = [] if run.is_for_guest else solved_parts.list_solved_parts(run)
    return {
        "version": describe_version(found),
        "evaluation": {"status": one.statuses[0], "reason": one.reasons[0], "values": _list_values(one, 0)}
        if len(one)
        else None,
        "parts": [vars(parts) | {"url": reverse("run", args=[parts.run_id])} for parts in listed],
    }


def _list_values(found: results.Results, row: int) -> dict[str, float]:
    return found.list_other_outputs(row) | dict(
        zip(found.problem.output_names, found.values[row].tolist(), strict=True)
    )


def _list_true_values(found: results.Results, row: int) -> dict[str, float]:
    """What predictions may be compared with: no cheap or excluded result, and with noise only the estimates."""
    if not found.ok[row] or found.excluded[row]:
        return {}
    if found.is_estimated:
        return {name: estimate.mean for name, estimate in found.list_estimates(row).items()}
    return _list_values(found, row)


def _find_models(run: Run, query: QueryDict) -> RunModels:
    return models_of(run, query.get("version", ""))


def _read_window(models: RunModels, query: QueryDict) -> Window:
    space = models.explorer.predictor.space
    if "around" in query:
        return Window.around(space, read_point(query, "around", space), NEAR)
    return Window.around(space, space.middle, 1.0)


QUESTIONS: dict[str, Callable[[Run, QueryDict], Any]] = {
    "overview": _overview,
    "slices": _slices,
    "plane": _plane,
    "summaries": _summaries,
    "limits": _limits,
    "optimum": _optimum,
    "tolerances": _tolerances,
    "news": _news,
}


def answer(request: HttpRequest, run_id: UUID, question: str) -> HttpResponse:
    run = lookups.run(request, run_id).run
    if question not in QUESTIONS:
        raise Http404
    try:
        with blas.one_thread():
            found = QUESTIONS[question](run, request.GET)
    except InputError as error:
        return answers.refuse([answers.Fault(str(error))], 400)
    content = to_json(found, inf_nan_mode="null", fallback=lambda array: array.tolist())
    return HttpResponse(content, content_type="application/json")
