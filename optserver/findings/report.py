"""A run as one HTML file that needs no server, script or other file."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from django.template.loader import render_to_string
from django.utils import timezone

from optserver.core.analysis.thinning import thinned
from optserver.core.curves import Curve, CurveLabels
from optserver.core.variables import Value
from optserver.findings import analysis, case_table, comparison, details, failure_causes, pictures, value_sheet
from optserver.findings.agreement import compare_levels
from optserver.findings.fit import describe_shown_fit
from optserver.findings.review import review_best
from optserver.formats import report_figures as draw
from optserver.runs import notes, results
from optserver.runs.models import Evaluation, Run

MOST_DESIGNS = 40  # of the front, spread along it, and of the shortlist
MOST_CURVED = 5  # designs whose curves are drawn
MOST_BARS = 20


@dataclass(frozen=True)
class Design:
    number: int
    remark: str
    """Why it could not be chosen, if so."""
    sheet: value_sheet.Sheet


def as_html(run: Run, for_member: bool = True) -> str:
    found = results.load(run)
    baseline = first.number if (first := details.find_compared_baseline(run)) else None
    before = results.load(run, [baseline]) if baseline else None

    def designs(numbers: list[int]) -> list[Design]:
        return [Design(n, _remark(found, n - 1), value_sheet.of(found, n - 1, before)) for n in numbers]

    best, listed = found.numbers[found.best_rows()], notes.shortlist(run)
    listed = [number for number in listed if number <= len(found)]
    importance = analysis.importance(run)
    if not run.problem.objectives:  # a plan of experiments, whose results are all alike in standing
        best = found.numbers[found.ok & ~found.excluded]
    # Curves stand under the heading of the front, so of the shortlist only those on the front are drawn.
    curved = [number for number in listed if number in best][:MOST_CURVED] or thinned(best, MOST_CURVED).tolist()
    drawn, too_large = pictures.gather_for_report(run, [*curved, baseline or 0] if for_member else [])
    context = {
        "run": run,
        "problem": run.problem,
        "written": timezone.now(),
        "calls": int(found.calls.sum()),
        "cost": found.cost,
        "levels": compare_levels(run),
        "failed": int((found.failed & found.own).sum()),
        "pruned": int(found.pruned.sum()),
        "pictures": list(drawn.items()),
        "pictures_left_out": too_large,
        "succeeded": int(found.ok.sum()),
        "earlier": int((~found.own).sum()),
        "excluded": int(found.excluded.sum()),
        "front_size": int(found.front.sum()),
        "is_estimated": found.is_estimated,
        "outliers": found.numbers[found.outliers].tolist(),
        "repeats": int((found.ranking.repeat_of > 0).sum()),
        "baseline": baseline,
        "best": designs(thinned(best, MOST_DESIGNS).tolist()),
        "case_rows": _list_case_rows(run, int(best[0])) if len(best) == 1 else [],
        "shortlist": designs(listed[:MOST_DESIGNS]),
        "shortlist_size": len(listed),
        "failures": failure_causes.failures(run, with_logs=for_member),
        "importance": importance,
        "units": run.problem.units,
        "review": (review := review_best(run, for_member)),
        "spreads": list(review.tolerances.outputs.values()) if review.tolerances else [],
        "fit": (fit := describe_shown_fit(run)),
        "fit_parameters": list(fit.parameters.items()) if fit else [],
        "notes": run.notes.all() if for_member else [],
        "settings": comparison.settings_in_words(run.problem).items(),
        "result_figures": _result_figures(found) + _curve_figures(run, curved, baseline),
        "importance_figures": list(_importance_figures(importance)),
    }
    return render_to_string("run/report.html", context)


def _list_case_rows(run: Run, number: int) -> list[tuple[str, list[Value | None]]]:
    return case_table.list_rows(case_table.summarize_cases(run, run.evaluations.get(number=number)))


def _remark(found: results.Results, row: int) -> str:
    if found.excluded[row]:
        return "excluded"
    if found.outliers[row]:
        return "outlier"
    if found.succeeded[row] and not found.ok[row]:
        return f"{found.problem.name_fidelity(found.fidelities[row])} fidelity"
    return "" if found.feasible[row] else "infeasible" if found.ok[row] else str(found.statuses[row])


def _result_figures(found: results.Results) -> list[draw.Picture]:
    progress = analysis.progress_of([found])[0]
    if not progress.values:
        return []
    units = found.problem.units
    first, *others = [f"{o.name} ({units[o.name]})" if o.name in units else o.name for o in found.problem.objectives]
    counted = found.ok & found.feasible & ~found.excluded
    values, steps = found.values[counted], (progress.evaluations, progress.values, len(found))
    if not others:
        best = "Best so far, estimated" if found.is_estimated else "Best so far"
        return [draw.convergence(first, *steps, dots=(found.numbers[counted], values[:, 0]), label=best)]
    values = np.where(
        found.front[:, None], found.rank_values * found.problem.signs, found.objectives * found.problem.signs
    )[counted]
    label = "Front, estimated" if found.is_estimated else "Front"
    fronts = [
        draw.front(first, title, values[:, [0, k]], found.front[counted], label) for k, title in enumerate(others, 1)
    ]
    return [*fronts, draw.convergence("Hypervolume", *steps)]


def _curve_figures(run: Run, numbers: list[int], baseline: int | None) -> list[draw.Picture]:
    lines: dict[str, dict[str, Curve]] = defaultdict(dict)
    stored = run.evaluations.filter(number__in=[*numbers, baseline or 0], status=Evaluation.Status.OK).order_by(
        "number"
    )
    for number, outputs in stored.values_list("number", "outputs"):
        label = "Baseline" if number == baseline else f"Evaluation {number}"
        for name, curve in details.returned(run.problem, outputs).curves.items():
            lines[name][label] = curve
    targets, labels = details.targets(run.problem), details.label_curves(run.problem)
    return [
        draw.curves(name, by_label, targets.get(name), labels.get(name, CurveLabels()))
        for name, by_label in lines.items()
    ]


def _importance_figures(importance: analysis.Importance) -> Iterator[draw.Picture]:
    for learned in importance.learned:
        if learned.shares:
            bars = sorted(zip(importance.variables, learned.shares, strict=True), key=lambda bar: -bar[1])
            yield draw.shares(learned.curve or learned.objective, dict(bars[:MOST_BARS]))
