"""`optserver check`."""

import tempfile
import uuid
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from optserver.cli.run import ProblemPath
from optserver.cli.startup import set_up_django, show_links_left_out
from optserver_worker import folders

if TYPE_CHECKING:
    from optserver.core.arrays import Floats
    from optserver.core.problem import Problem
    from optserver.storage.files import Manifest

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
    from optserver.core.space import Space
    from optserver.runs import projects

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
    point = space.midpoint()
    typer.echo(f"\nEvaluating the {'baseline' if space.is_baseline(point[None])[0] else 'midpoint'}:")
    show_table([[name, str(value)] for name, value in (problem.design(point) | problem.values).items()])
    times = []
    for fidelity in reversed(range(max(len(problem.fidelities), 1))):
        if problem.fidelities:
            typer.echo(f"\nAt the fidelity {problem.name_fidelity(fidelity)}:")
        if (seconds := _evaluate(problem, entries, point, fidelity, scratch)) is None:
            return False
        times.append(seconds)
    if problem.fidelities and times[-1]:
        shares = [f"{level.name} {time / times[-1]:.2g}" for level, time in zip(problem.fidelities, times, strict=True)]
        typer.echo(f"\nCosts, by these times: {', '.join(shares)}.")
    return True


def _evaluate(problem: "Problem", entries: "Manifest", point: "Floats", fidelity: int, scratch: Path) -> float | None:
    """Shows the result, and returns the seconds that it took; None if it failed."""
    from optserver.cli.summary import show_table
    from optserver.core import gate
    from optserver.core.case_results import CaseCollector, Outputs
    from optserver.core.checkpoints import ProgressTable, describe_progress
    from optserver.dispatch import jobs
    from optserver.runs import outcomes
    from optserver.storage import files
    from optserver_worker.evaluate import evaluate_once

    seconds, collector = 0.0, CaseCollector(problem)
    outputs: Outputs = None
    tables = {}
    for case in problem.case_names or [""]:
        job = jobs.job_for(
            problem,
            entries,
            point,
            lease=uuid.uuid4(),
            run=uuid.uuid4(),
            number=1,
            is_sample=True,
            case=case,
            fidelity=fidelity,
        )
        report = evaluate_once(job, files.read_part, scratch / "work")
        outputs, reason, seconds = report.outputs, report.reason, seconds + report.seconds
        if report.progress:
            tables[case] = ProgressTable.of(report.progress)
        if report.log.strip():
            typer.echo(f"\nThe solver's output{case and f' in case {case}'}:\n{report.log.rstrip()}")
        if case:
            outputs = collector.add(b"", problem.find_case(case), {"error": reason} if reason else outputs)
    verdict = outcomes.judge(problem, outputs, reason, point)
    if verdict.values is None:
        typer.echo(f"\nFailed after {seconds:.2f} s: {verdict.reason}", err=True)
        return None
    feasible = gate.violations(problem, verdict.values[None])[0] == 0
    typer.echo(f"\nOk after {seconds:.2f} s{'' if feasible else ', but infeasible'}:")
    values = dict(zip(problem.output_names, verdict.values.tolist(), strict=True))
    others = {name: value for name, value in {**(outputs or {}), **verdict.computed}.items() if name not in values}
    show_table([[name, _brief(value)] for name, value in (values | others).items()])
    if remark := describe_progress(problem, point, tables):
        typer.echo(f"\n{remark}")
    return seconds


def _brief(value: object) -> str:
    if isinstance(value, dict) and isinstance(value.get("y"), list):
        return f"a curve of {len(value['y'])} points"
    if isinstance(value, list):
        return f"a list of {len(value)}: {', '.join(map(str, value[:3]))[:80]}{', …' if len(value) > 3 else ''}"
    return str(value)[:100]
