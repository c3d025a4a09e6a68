"""`optserver check`."""

import tempfile
import uuid
from itertools import islice
from pathlib import Path

import typer

from optserver.cli.run import ProblemPath
from optserver.cli.startup import set_up_django, show_links_left_out
from optserver_worker import folders

SHOWN_REMARKS = 10


def check(file: ProblemPath) -> None:
    """Validate a problem file, and evaluate its baseline, or else its midpoint, showing the solver's output."""
    scratch = Path(tempfile.mkdtemp(prefix="optserver-check-"))
    try:
        set_up_django(scratch)  # it takes the path of a real run's files, and leaves nothing behind
        passed = _evaluate_midpoint(file, scratch)
    finally:
        folders.remove(scratch)
    raise typer.Exit(0 if passed else 1)


def _evaluate_midpoint(file: Path, scratch: Path) -> bool:
    from optserver.cli.summary import show_table
    from optserver.core import gate
    from optserver.core.case_results import CaseCollector, Outputs
    from optserver.core.space import Space
    from optserver.dispatch import jobs
    from optserver.runs import outcomes, projects
    from optserver.storage import files
    from optserver_worker.evaluate import evaluate_once

    problem, entries = projects.ready(*projects.read_folder(file))
    space = Space(problem)
    if problem.is_manual:
        typer.echo(f"{file} is valid. It is manual, so people enter: {', '.join(problem.solver_outputs)}.")
        return True
    sizes = {"variables": problem.variables, "objectives": problem.objectives, "constraints": problem.constraints}
    counts = ", ".join(f"{key}: {len(listed)}" for key, listed in (sizes | {"solver files": entries}).items())
    typer.echo(f"{file} is valid ({counts}).")
    show_links_left_out(file, problem)
    for remark in islice(projects.review_templates(problem, entries).list_remarks(), SHOWN_REMARKS):
        typer.echo(f"Note: {remark}")
    if remark := space.describe_unsolved_baseline():
        typer.echo(f"Note: {remark}")
    point, seconds, collector = space.midpoint(), 0.0, CaseCollector(problem)
    typer.echo(f"\nEvaluating the {'baseline' if space.is_baseline(point[None])[0] else 'midpoint'}:")
    show_table([[name, str(value)] for name, value in (problem.design(point) | problem.values).items()])

    outputs: Outputs = None
    for case in problem.case_names or [""]:
        job = jobs.job_for(
            problem, entries, point, lease=uuid.uuid4(), run=uuid.uuid4(), number=1, is_sample=True, case=case
        )
        report = evaluate_once(job, lambda digest: files.path_of(digest).read_bytes(), scratch / "work")
        outputs, reason, seconds = report.outputs, report.reason, seconds + report.seconds
        if report.log.strip():
            typer.echo(f"\nThe solver's output{case and f' in case {case}'}:\n{report.log.rstrip()}")
        if case:
            outputs = collector.add(b"", problem.find_case(case), {"error": reason} if reason else outputs)
    verdict = outcomes.judge(problem, outputs, reason, point)
    if verdict.values is None:
        typer.echo(f"\nFailed after {seconds:.2f} s: {verdict.reason}", err=True)
        return False
    feasible = gate.violations(problem, verdict.values[None])[0] == 0
    typer.echo(f"\nOk after {seconds:.2f} s{'' if feasible else ', but infeasible'}:")
    values = dict(zip(problem.output_names, verdict.values.tolist(), strict=True))
    others = {name: value for name, value in {**(outputs or {}), **verdict.computed}.items() if name not in values}
    show_table([[name, _brief(value)] for name, value in (values | others).items()])
    return True


def _brief(value: object) -> str:
    if isinstance(value, dict) and isinstance(value.get("y"), list):
        return f"a curve of {len(value['y'])} points"
    if isinstance(value, list):
        return f"a list of {len(value)}: {', '.join(map(str, value[:3]))[:80]}{', …' if len(value) > 3 else ''}"
    return str(value)[:100]
