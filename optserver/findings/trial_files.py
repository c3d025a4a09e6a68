"""What the solver wrote in a project's latest trial, and what a problem's outputs read from that."""

import time
from dataclasses import dataclass, field
from typing import Any

from optserver.core.errors import InputError
from optserver.core.formulas import Formulas, compute_formula
from optserver.core.outputs import DeclaredOutput
from optserver.formats.solver_sample import Cell, SolverSample
from optserver.runs.models import Evaluation, Project
from optserver.runs.models.evaluation import unpack
from optserver.storage import files
from optserver_worker.formula import FormulaError
from optserver_worker.job import PRINTED_FILES
from optserver_worker.reading.numbers import Unreadable
from optserver_worker.reading.outputs import read_first
from optserver_worker.reading.rule import ReadingRule
from optserver_worker.sample import is_short_text

READING_SECONDS = 20  # for all of a page's rules


@dataclass(frozen=True)
class Reading:
    value: Any = None
    failure: str = ""
    path: str = ""
    cells: list[Cell] = field(default_factory=list)


def find_latest_trial(project: Project, number: int | None = None) -> Evaluation | None:
    """With a `number`, the trial that has it."""
    trials = project.runs.listed().filter(is_trial=True)
    trials = trials.filter(number=number) if number else trials
    return Evaluation.objects.filter(run__in=trials).defer(None).order_by("-run__number", "-number").first()


class TrialFiles:
    def __init__(self, trial: Evaluation) -> None:
        self._trial = trial
        attempt = trial.attempts.exclude(kept={}).only("kept", "case").last()
        self.case = attempt.case if attempt else ""
        kept = files.manifest(attempt.kept if attempt else {})
        self._entries = {
            path: entry for path, entry in sorted(kept.items()) if is_short_text(files.path_of(entry.digest))
        }
        self._samples: dict[str, SolverSample] = {}

    def list_paths(self) -> list[str]:
        """Standard output first, and standard error last."""
        return sorted(self._entries, key=lambda path: (path == PRINTED_FILES[1]) - (path == PRINTED_FILES[0]))

    def open(self, path: str) -> SolverSample:
        if path not in self._entries:
            raise InputError(f"the trial kept no text file {path}")
        if path not in self._samples:
            self._samples[path] = SolverSample(files.read(self._entries, path))
        return self._samples[path]

    def refuse_old_rows(self, path: str) -> None:
        """A run leaves out a file that a rule reads, so rows that the solver appended to one would stand elsewhere."""
        run = self._trial.run
        given = files.manifest(run.files)
        if path not in given or any(rule.file == path for rule in run.problem.reading_rules):
            return
        is_longer = 0 < given[path].size < self._entries[path].size
        if is_longer and files.read(self._entries, path).startswith(files.read(given, path)):
            raise InputError(
                f"The solver added to the project's {path}, so this text holds an old result that a run will not have. "
                "Remove that file under Manage files, and try one design again."
            )

    def read_outputs(self, outputs: list[DeclaredOutput]) -> list[Reading]:
        deadline = time.monotonic() + READING_SECONDS
        late = Reading(failure="the rules before it took too long to try")
        read = [
            (self._read(rule) if time.monotonic() < deadline else late) if (rule := o.rule) else None for o in outputs
        ]
        problem, declared = self._trial.run.problem, {output.name for output in outputs}
        values = {name: value for name, value in (self._trial.outputs or {}).items() if name not in declared}
        values |= problem.design(unpack(self._trial.point)) | problem.constants
        values |= {o.name: found.value for o, found in zip(outputs, read, strict=True) if found and not found.failure}
        computed = _compute_formulas({output.name: output.formula for output in outputs if output.formula}, values)
        return [found or computed[output.name] for output, found in zip(outputs, read, strict=True)]

    def _read(self, rule: ReadingRule) -> Reading:
        paths = [path for path in ([rule.file] if rule.file else PRINTED_FILES) if path in self._entries]
        if not paths:
            return Reading(
                failure=f"the trial kept no text file {rule.file}" if rule.file else "the solver printed nothing"
            )
        try:
            index, value = read_first([self.open(path).reader for path in paths], rule)
            return Reading(value, path=paths[index], cells=self.open(paths[index]).locate(rule, value))
        except Unreadable as failure:
            return Reading(failure=str(failure))


def _compute_formulas(texts: dict[str, str], values: dict[str, Any]) -> dict[str, Reading]:
    try:
        formulas = Formulas(texts.items(), ()).by_name
    except InputError as error:
        return dict.fromkeys(texts, Reading(failure=str(error)))
    readings = {}
    for name, formula in formulas.items():
        try:
            values[name] = compute_formula(formula, values)
            readings[name] = Reading(values[name])
        except FormulaError as error:
            readings[name] = Reading(failure=str(error))
    return readings
