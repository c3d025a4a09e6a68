"""What `optserver study` prints before and after a study."""

import typer

from optserver.cli import summary
from optserver.coordinator import studies
from optserver.findings.study_findings import Findings
from optserver.runs.models import Run, Study


def show_start(study: Study, resumed: bool) -> None:
    runs = studies.runs_of(study)
    verb = (
        f"Resuming after {runs.filter(state=Run.State.FINISHED, waiting=False).count():,} of" if resumed else "Starting"
    )
    budget = sum(run.problem.run.budget for run in runs)
    typer.echo(
        f"{study.title}: {verb} {runs.count():,} runs, with a budget of {budget:,} evaluations in all.", err=True
    )


def show_end(study: Study, found: Findings) -> None:
    failed = studies.runs_of(study).filter(state=Run.State.FAILED).first()
    if failed and not any(run.value is not None for variant in found.variants for run in variant.runs):
        summary.show_end(failed)
        return
    typer.echo(f"{found.state.label}: {found.calls:,} evaluations. {found.message}".strip())
    rows = [
        [v.label, v.counted[-1], v.calls[-1], v.median[-1], v.lower_quartile[-1], v.upper_quartile[-1]]
        for v in found.ranked()
        if v.is_ranked
    ]
    if rows:
        typer.echo(f"\n{found.title}; {'higher' if found.higher_is_better else 'lower'} is better:")
        head = ["variant", "runs", "evaluations", "median", "lower quartile", "upper quartile"]
        summary.show_table([head, *(["infeasible" if cell is None else cell for cell in row] for row in rows)])
