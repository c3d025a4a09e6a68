"""A design as the job that a worker is given."""

from functools import lru_cache
from typing import Literal
from uuid import UUID

from optserver.core.arrays import Floats
from optserver.core.problem import Problem
from optserver.core.variables import Variable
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
) -> Job:
    return Job(
        lease=lease,
        run=run,
        study=study,
        number=number,
        design=problem.design(point),
        kinds={variable.name: _kind(variable) for variable in problem.variables},
        choice_types={variable.name: _choice_type(variable) for variable in problem.variables if variable.choices},
        objectives=[objective.name for objective in problem.objectives],
        constraints=[constraint.name for constraint in problem.constraints],
        solver=SolverSpec.model_validate(problem.solver, from_attributes=True),
        files=entries,
    )


def _choice_type(variable: Variable) -> Literal["integer", "string", "real"]:
    types = {type(choice) for choice in variable.choices}
    return "integer" if types == {int} else "real" if types <= {int, float} else "string"


def _kind(variable: Variable) -> Literal["real", "integer", "stepped", "choice"]:
    return "stepped" if variable.type == "real" and variable.step else variable.type
