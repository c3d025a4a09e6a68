"""The form in which people type a manual run's results. Evaluation 3 has the fields `3.design.NAME` and so on."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from django.http import QueryDict

from optserver.core.cases import list_entered_names
from optserver.core.errors import InputError
from optserver.core.experiment import NO_REASON, Experiment
from optserver.core.problem import Problem
from optserver.core.variables import Design, Value, Variable
from optserver.runs.models import Evaluation
from optserver.web.forms import cells
from optserver.web.forms.answers import Fault, Faults
from optserver.web.forms.design import read_value


@dataclass(frozen=True)
class ExperimentFields:
    evaluation: Evaluation
    variables: list[tuple[Variable, Value | None]]
    """None for one that is inactive."""
    outputs: list[tuple[str, str, str]]
    """The name, the unit and the text of each."""
    failure: str
    repeat_of: int
    """The first evaluation with its design, or 0."""


def show_experiment(problem: Problem, evaluation: Evaluation, design: Design, repeat_of: int) -> ExperimentFields:
    """With the result that it has, for a correction."""
    stored = evaluation.outputs if evaluation.status == Evaluation.Status.OK else None
    return ExperimentFields(
        evaluation,
        [(variable, design.get(variable.name)) for variable in problem.variables],
        [
            (name, problem.units.get(name, ""), _show_output((stored or {}).get(name)))
            for name in list_entered_names(problem)
        ],
        evaluation.reason if evaluation.status == Evaluation.Status.FAILED else "",
        repeat_of,
    )


def read_experiments(post: QueryDict, problem: Problem, waiting: Mapping[int, Design]) -> list[Experiment]:
    """Those of which a result, a failure or a note is filled in. `waiting` are the designs that have no result yet."""
    faults: list[Fault] = []
    filled = []
    for number in read_numbers(post):
        experiment = _read_experiment(post, problem, number, faults)
        if experiment.outputs or experiment.failure or experiment.note:
            filled.append(experiment)
        elif number in waiting:
            faults += _find_changes(experiment, waiting[number])
    if faults:
        raise Faults(faults)
    return filled


def place_mistakes(error: InputError, experiments: list[Experiment]) -> Faults:
    """Shows each in the section of its evaluation."""
    return Faults([Fault(m.cause, str(experiments[int(m.place[1])].number) if m.place else "") for m in error.mistakes])


def _find_changes(experiment: Experiment, suggested: Design) -> Iterator[Fault]:
    """Were they dropped, the result would later be entered for a design that was never made."""
    for name, value in suggested.items():
        if experiment.design.get(name, value) != value:
            cause = f"a change is saved only with its result; enter that, or put {cells.show(value)} back for now"
            yield Fault(cause, f"{experiment.number}.design.{name}")


def read_numbers(post: QueryDict) -> Iterator[int]:
    return (int(text) for text in post.getlist("evaluation") if text.isdecimal() and len(text) < 10)


def _read_experiment(post: QueryDict, problem: Problem, number: int, faults: list[Fault]) -> Experiment:
    def get_text(key: str) -> str:
        return post.get(f"{number}.{key}", "").strip()

    # A blank that shows "Not used" must not stand for a value, if a change makes its variable active.
    design: dict[str, Value | None] = {variable.name: None for variable in problem.variables if variable.active_if}
    outputs = {}
    for variable in problem.variables:
        if text := get_text(key := f"design.{variable.name}"):
            try:
                design[variable.name] = read_value(variable, text)
            except InputError as error:
                faults.append(Fault(str(error), f"{number}.{key}"))
    for name in list_entered_names(problem):
        if text := get_text(key := f"output.{name}"):
            try:
                outputs[name] = _read_output(text)
            except InputError as error:
                faults.append(Fault(str(error), f"{number}.{key}"))
    if get_text("failed"):
        return Experiment(number, design, outputs, failure=get_text("note") or NO_REASON)
    emptied = [name for name in list_entered_names(problem) if name not in outputs]
    return Experiment(number, design, outputs, note=get_text("note"), emptied=emptied)


def _read_output(text: str) -> Any:
    """A number, or a list or a curve in JSON."""
    if not text.startswith(("[", "{")):
        return cells.read_number(text)
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise InputError("should be a number, or a list such as [1.5, 2]") from None


def _show_output(value: Any) -> str:
    return json.dumps(value) if isinstance(value, list | dict) else cells.show(value)
