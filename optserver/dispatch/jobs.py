"""A design as the job that a worker is given."""

from functools import lru_cache
from typing import Literal
from uuid import UUID

from optserver.core.arrays import Floats
from optserver.core.cases import Case, split_name
from optserver.core.fidelities import Fidelity
from optserver.core.history import FULL_FIDELITY
from optserver.core.problem import Problem
from optserver.core.variables import Variable
from optserver.formats import snapshot
from optserver.runs.models import Run
from optserver.storage.files import Manifest, manifest
from optserver_worker.job import Job, SolverSpec

VALUE_KINDS: dict[type, Literal["real", "integer", "choice"]] = {float: "real", int: "integer"}


@lru_cache(maxsize=256)
def snapshot_of(run_id: UUID) -> Manifest:
    return manifest(Run.objects.values_list("files", flat=True).get(pk=run_id))


def job_for(
    problem: Problem,
    entries: Manifest,
    point: Floats,
    *,
    lease: UUID,
    run: UUID,
    number: int,
    study: UUID | None = None,
    is_sample: bool = False,
    case: str = "",
    fidelity: int = FULL_FIDELITY,
) -> Job:
    """`case` names the one to solve, where the problem has cases.

    To a built-in, the values of a case and of a fidelity are options.
    """
    objectives, constraints = _list_responses(problem)
    solver = SolverSpec.model_validate(problem.solver, from_attributes=True)
    values = {} if solver.builtin else problem.values
    settings: list[Case | Fidelity] = [*problem.levels[fidelity:][:1], *([problem.find_case(case)] if case else [])]
    for setting in settings:
        if solver.builtin:
            solver = solver.model_copy(update={"options": solver.options | setting.values})
        else:
            values = values | setting.inputs
    named_files = {
        "templates": snapshot.list_templates(entries, problem),
        "read_only": snapshot.list_read_only(entries, problem),
    }
    return Job(
        lease=lease,
        run=run,
        study=study,
        number=number,
        design=problem.design(point) | values,
        kinds={variable.name: _kind(variable) for variable in problem.variables}
        | {name: VALUE_KINDS.get(type(value), "choice") for name, value in values.items()},
        choice_types={variable.name: _choice_type(variable) for variable in problem.variables if variable.choices},
        objectives=objectives,
        constraints=constraints,
        outputs=problem.reading_rules,
        is_sample=is_sample,
        may_be_pruned=problem.run.prune,
        solver=solver.model_copy(update=named_files),
        files=entries,
    )


def keeps_sample(run: Run) -> bool:
    """A trial of an input deck keeps what the solver wrote, so that its outputs can be pointed at."""
    problem = run.problem
    return run.is_trial and bool(problem.outputs or (problem.solver and problem.solver.templates))


def _list_responses(problem: Problem) -> tuple[list[str], list[str]]:
    """What the solver returns for the objectives, and for the constraints. Dakota and EASY go by this order."""
    formulas = problem.formulas
    objectives = formulas.list_solver_outputs(objective.name for objective in problem.objectives)
    constrained = [constraint.name for constraint in problem.constraints]
    # An objective that is also a constraint stands in both lists. What only a formula uses stands once.
    constraints = [
        name
        for name in formulas.list_solver_outputs([*constrained, *formulas.by_name])
        if name in constrained or name not in objectives
    ]
    if problem.cases:  # the solver knows outputs by their bare names, and returns the same ones in every case
        objectives, constraints = (
            list(dict.fromkeys(split_name(name, problem.case_names)[1] for name in names))
            for names in (objectives, constraints)
        )
    read = {output.name for output in problem.outputs}
    return [name for name in objectives if name not in read], [name for name in constraints if name not in read]


def _choice_type(variable: Variable) -> Literal["integer", "string", "real"]:
    types = {type(choice) for choice in variable.choices}
    return "integer" if types == {int} else "real" if types <= {int, float} else "string"


def _kind(variable: Variable) -> Literal["real", "integer", "stepped", "choice"]:
    return "stepped" if variable.type == "real" and variable.step else variable.type
