"""One evaluation in full: its values, other outputs and curves, and the input that its solver was given."""

import io
import json
import tempfile
import uuid
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from django.http import Http404
from pydantic import ValidationError

from optserver.core.curves import Curve, CurveLabels
from optserver.core.errors import InputError
from optserver.core.history import FULL_FIDELITY
from optserver.core.problem import Problem
from optserver.core.space import Space
from optserver.dispatch import jobs
from optserver.formats.airfoil_file import is_airfoil, write_selig
from optserver.runs.models import Evaluation, Run
from optserver.runs.models.evaluation import pack, unpack
from optserver.storage import files
from optserver.transfer.downloads import Download, file_name
from optserver_worker.protocols import PROTOCOL_FILES, PROTOCOLS, templates

MOST_CURVES = 12
MOST_OUTPUTS = 500
TEXT_LENGTH = 300


@dataclass(frozen=True)
class Returned:
    """What a solver returned beside its objectives and constraints."""

    others: dict[str, float | str]
    curves: dict[str, Curve]

    @property
    def airfoil(self) -> Curve | None:
        shape = next((curve for name, curve in self.curves.items() if name.rpartition(".")[2] == "shape"), None)
        return shape if shape and is_airfoil(shape) else None


def returned(
    problem: Problem, outputs: Mapping[str, Any] | None, shown_elsewhere: Iterable[str] | None = None
) -> Returned:
    """The shape comes first among the curves, then those that have a target.

    The names that are `shown_elsewhere` are left out: by default, the objectives and constraints.
    """
    others: dict[str, float | str] = {}
    curves: dict[str, Curve] = {}
    left_out = {*(problem.output_names if shown_elsewhere is None else shown_elsewhere), "error"}
    first = ["shape", *targets(problem)]
    for name, value in sorted((outputs or {}).items(), key=lambda item: (item[0] != "shape", item[0] not in first)):
        if (len(curves) < MOST_CURVES or name in first) and (curve := as_curve(value)):
            curves[name] = curve
        elif name not in left_out and len(others) < MOST_OUTPUTS:
            others[name] = value if isinstance(value, float) else _as_text(value)
    return Returned(others, curves)


def baseline_of(run: Run) -> Evaluation | None:
    """Found by its design: in a run that continues another, it is one of the earlier results."""
    points = list(map(pack, Space(run.problem).baseline_forms))
    return run.evaluations.filter(point__in=points, fidelity=FULL_FIDELITY).order_by("number").first()


def find_compared_baseline(run: Run) -> Evaluation | None:
    """The baseline, if it has a result that changes can be measured from."""
    baseline = baseline_of(run)
    return baseline if baseline and baseline.status == Evaluation.Status.OK and not baseline.excluded else None


def targets(problem: Problem) -> dict[str, Curve]:
    """By the name of the curve that each is for."""
    return {fitted.curve: fitted.target for fitted in problem.fitted_curves if isinstance(fitted.target, Curve)}


def label_curves(problem: Problem) -> dict[str, CurveLabels]:
    """By name, for the curves of which the problem says more than that name."""
    headings = {output.name: output.x for output in problem.outputs if isinstance(output.x, str)}
    headings |= {name: x for case in problem.cases for name, x in case.qualify(headings).items()}
    units, measured = problem.units, {fitted.curve for fitted in problem.fitted_curves if fitted.sigma}
    return {
        name: CurveLabels(headings.get(name, "x"), units.get(name, ""), name in measured)
        for name in (*headings, *units, *measured)
    }


def as_curve(value: Any) -> Curve | None:
    try:
        return Curve.model_validate(value) if isinstance(value, list | dict) else None
    except ValidationError:
        return None


def _as_text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= TEXT_LENGTH else f"{text[:TEXT_LENGTH]}…"


def selig_file(run: Run, evaluation: Evaluation) -> Download:
    if (shape := returned(run.problem, evaluation.outputs).airfoil) is None:
        raise Http404
    title = f"{run.project} {evaluation.number}"
    return Download([write_selig(title, shape)], file_name(title, ".dat"))


def solver_input(run: Run, evaluation: Evaluation) -> tuple[str, bytes]:
    """A file's name and content: the protocol's parameter file or, with templates or cases, a zip of all."""
    if run.problem.solver is None or run.problem.is_manual:
        raise InputError("this run has no solver")
    written = {
        f"{quote(case, safe=' ')}/{path}".removeprefix("/"): content
        for case in run.problem.case_names or [""]
        for path, content in _write_input(run, evaluation, case).items()
    }
    if len(written) == 1 and not run.problem.cases:
        return written.popitem()
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, text in written.items():
            archive.writestr(path, text)
    return f"evaluation-{evaluation.number}-input.zip", content.getvalue()


def _write_input(run: Run, evaluation: Evaluation, case: str) -> dict[str, bytes]:
    entries, point = files.manifest(run.files), unpack(evaluation.point)
    job = jobs.job_for(
        run.problem,
        entries,
        point,
        lease=uuid.uuid4(),
        run=run.pk,
        number=evaluation.number,
        case=case,
        fidelity=evaluation.fidelity,
    )
    with tempfile.TemporaryDirectory() as folder:
        call = PROTOCOLS[job.solver.protocol].prepare(job, job.solver.command or "", Path(folder))
        written = {path.name: path.read_bytes() for path in call.folder.iterdir() if path.name in PROTOCOL_FILES}
    return written | {
        path: templates.fill(files.read(entries, path), job.design, job.solver.delimiters)
        for path in job.solver.templates
    }
