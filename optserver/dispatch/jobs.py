"""A design as the job that a worker is given."""

from functools import lru_cache
from uuid import UUID

from optserver.core.arrays import Floats
from optserver.core.cases import Case
from optserver.core.fidelities import Fidelity
from optserver.core.history import FULL_FIDELITY
from optserver.core.problem import Problem
from optserver.formats import snapshot
from optserver.runs import solver_order
from optserver.runs.models import Run
from optserver.storage.files import Manifest, manifest
from optserver_worker.job import Job, SolverSpec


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
    objectives, constraints = solver_order.list_responses(problem)
    solver = SolverSpec.model_validate(problem.solver, from_attributes=True)
    values = solver_order.list_values(problem)
    settings: list[Case | Fidelity] = [*problem.levels[fidelity:][:1], *([problem.find_case(case)] if case else [])]
    for setting in settings:
        if solver.builtin:
            solver = solver.model_copy(update={"options": solver.options | setting.values})
        else:
            values |= setting.inputs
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
        kinds=solver_order.list_kinds(problem),
        choice_types=solver_order.list_choice_types(problem),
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
