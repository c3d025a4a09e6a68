"""What `optserver run` prints before and after a run."""

from collections.abc import Sequence
from itertools import compress, islice

import typer

from optserver.core.analysis import causes
from optserver.dispatch import eligibility
from optserver.findings.stall import find_stall
from optserver.runs import results
from optserver.runs.models import Attempt, Evaluation, Run

SHOWN_FRONT = 30
SHOWN_COLUMNS = 12
SHOWN_REASONS = 3
SHOWN_LOG_LINES = 20


def show_start(run: Run, resumed: bool, slots: int) -> None:
    run.refresh_from_db()
    settings = run.problem.run
    done = round(run.evaluations.exclude(status__in=Evaluation.OPEN).sum_costs())
    unit = f"{run.problem.name_fidelity(0)} evaluations".strip()
    verb = f"Resuming after {done:,} of" if resumed else "Starting with a budget of"
    typer.echo(f"{run.problem.name}, {run}: {verb} {settings.budget:,} {unit} ({settings.algorithm}).", err=True)
    if remark := eligibility.remark(run, slots):
        typer.echo(remark, err=True)


def _show_levels(run: Run) -> None:
    from optserver.findings.agreement import compare_levels  # loads SciPy

    for level in compare_levels(run):
        typer.echo(
            f"  {level.name}: {level.solves:,} evaluations, which cost {level.spent:.4g}. {level.warning}".rstrip()
        )


def show_end(run: Run) -> None:
    found = results.load(run)
    counts = f"{found.succeeded.sum():,} ok, {found.failed.sum():,} failed"
    counts += f", {found.pruned.sum():,} pruned" if found.pruned.any() else ""
    typer.echo(f"{run.get_state_display()}: {counts}. {run.message}".strip(), err=run.state != Run.State.FINISHED)
    if run.problem.fidelities:
        _show_levels(run)
    if stall := find_stall(run):
        typer.echo(stall)
    reasons = list(filter(None, compress(found.reasons, ~found.pruned)))
    for cause, places in islice(causes.group(reasons).items(), SHOWN_REASONS):
        typer.echo(f"  {len(places):,} × {cause}")
    if not found.ok[found.own].any():
        _show_failure_log(run)
    rows, problem = found.best_rows(), found.problem
    if not problem.objectives and found.ok.any():
        typer.echo("\nA plan with no objective has no best design; --export OUT.csv writes every result.")
    designs = [_describe_values(found, row) | problem.design(found.points[row]) for row in rows]
    _show_noise(found)
    if len(rows) > 1:
        typer.echo(f"\nThe front has {len(rows):,} designs:")
        names = list(designs[0])[: max(SHOWN_COLUMNS, len(problem.objectives))]
        shown = sorted({round(k * (len(rows) - 1) / (SHOWN_FRONT - 1)) for k in range(SHOWN_FRONT)})
        show_table([["id", *names], *([found.numbers[rows[k]], *map(designs[k].get, names)] for k in shown)])
        if len(shown) < len(rows) or len(names) < len(designs[0]):
            typer.echo("This is a part of it; --export OUT.csv writes it all.")
    elif len(rows):
        title = "Best" if found.front.any() else "None feasible yet. The closest, which is infeasible"
        typer.echo(f"\n{title}: evaluation {found.numbers[rows[0]]}")
        show_table([[name, str(value)] for name, value in designs[0].items()])
        if problem.fitted_curves:
            _show_fit(run)


def _show_fit(run: Run) -> None:
    from optserver.findings.fit import describe_shown_fit  # loads SciPy

    if (fit := describe_shown_fit(run)) is None:
        return
    if fit.parameters:
        typer.echo("\n95% intervals:")
        show_table([[name, each.low, "to", each.high, each.remark] for name, each in fit.parameters.items()])
    if fit.curves:
        typer.echo("\nEach curve's RMS difference from its target:")
        show_table([[c.curve, f"{c.difference:.3g}", f"sigma {c.sigma:g}" if c.sigma else ""] for c in fit.curves])
    for remark in fit.remarks:
        typer.echo(remark)


def _describe_values(found: results.Results, row: int) -> dict[str, object]:
    values = dict(zip(found.problem.output_names, found.values[row].tolist(), strict=True))
    estimates = found.list_estimates(row).items()
    return values | {name: f"{each} (measured {values[name]:.6g})" for name, each in estimates if each.std}


def _show_noise(found: results.Results) -> None:
    if found.is_estimated:
        typer.echo("The solver is noisy, so designs are ranked by a model's estimate, ± one standard deviation.")
    if outliers := found.numbers[found.outliers].tolist():
        typer.echo(
            f"Outliers, far from all that the other results suggest: evaluation {', '.join(map(str, outliers))}."
        )


def show_table(rows: Sequence[Sequence[object]]) -> None:
    cells = [[f"{value:.6g}" if isinstance(value, float) else str(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        typer.echo("  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def _show_failure_log(run: Run) -> None:
    attempt = Attempt.objects.filter(evaluation__run=run, state=Attempt.State.FAILED).exclude(log="").first()
    if attempt is not None:
        typer.echo(f"\nThe end of the solver's output for evaluation {attempt.evaluation.number}:", err=True)
        typer.echo("\n".join(attempt.log.splitlines()[-SHOWN_LOG_LINES:]), err=True)
