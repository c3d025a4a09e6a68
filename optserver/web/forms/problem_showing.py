"""A problem as the filled-in fields of its form."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from optserver.core.curves import Curve
from optserver.core.objectives import FittedCurve, Objective
from optserver.core.problem import Problem
from optserver.core.settings import RunSettings
from optserver.core.solver import Solver
from optserver.web.forms import problem_fields as fields
from optserver.web.forms.problem_fields import Field

SOLVER_KINDS = ("command", "steps", "python", "builtin", "manual")


@dataclass(frozen=True)
class Input:
    name: str
    field: Field
    text: str


@dataclass(frozen=True)
class Rows:
    key: str
    filled: list[list[Input]]
    blank: list[list[Input]]
    """One row, to copy."""

    @property
    def more(self) -> str:
        """The button that shows the columns which most problems leave empty."""
        return {
            "variables": "Conditions and scatter",
            "objectives": "Formulas and sigmas",
            "constraints": "Formulas and tolerances",
        }.get(self.key, "")


def inputs(section: str, listed: Iterable[Field], values: Mapping[str, Any]) -> list[Input]:
    return [Input(f"{section}.{field.key}", field, text_of(field, values.get(field.key))) for field in listed]


def text_of(field: Field, value: Any) -> str:
    """Text stays, also a pasted cell that its field cannot read.

    In a one-line field a line break becomes a space, for a browser would drop it and so join two words of a formula.
    """
    text = "" if value is None else value if isinstance(value, str) else field.kind.show(value)
    return text if field.kind.widget == "textarea" else re.sub(r"[\r\n]+", " ", text)


def rows(key: str, entries: Iterable[Mapping[str, Any]]) -> Rows:
    listed = fields.TABLES[key]
    return Rows(key, [inputs(key, listed, entry) for entry in entries], [inputs(key, listed, {})])


def class_rows(importance: Mapping[str, float]) -> Rows:
    return rows("importance", ({"name": name, "factor": factor} for name, factor in importance.items()))


def sections(problem: Problem | None, may_set_up_code: bool) -> dict[str, Any]:
    """What projects/form.html shows. Without a problem: an empty form."""
    solver = problem.solver if problem else None
    if solver is None:
        solver = Solver.from_dict({"command": "python solve.py"} if may_set_up_code else {"builtin": "rastrigin"})
    solver_values = dict(solver) | {"kind": next(kind for kind in SOLVER_KINDS if getattr(solver, kind))}
    options = {f"{solver.builtin}.{key}": value for key, value in solver.options.items()}
    run = dict(problem.run if problem else RunSettings.from_dict({"budget": fields.FIRST_BUDGET}))
    return {
        "about": inputs("problem", fields.ABOUT, dict(problem or {})),
        "variables": rows("variables", map(dict, problem.variables) if problem else [{}, {}]),
        "importance": class_rows(problem.importance if problem else {}),
        "objectives": rows(
            "objectives", [row for o in (problem.objectives if problem else ()) for row in _list_rows(o)] or [{}]
        ),
        "constraints": rows("constraints", map(dict, problem.constraints) if problem else []),
        "outputs": rows("outputs", (dict(o) | {"rule": o.rule_keys} for o in problem.outputs) if problem else []),
        "cases": rows("cases", map(dict, problem.cases) if problem else []),
        "fidelities": rows("fidelities", map(dict, problem.fidelities) if problem else []),
        "solver": inputs("solver", fields.SOLVER, solver_values) + inputs("options", fields.OPTIONS, options),
        "more_solver": inputs("solver", fields.MORE_SOLVER, solver_values),
        "run": inputs("run", fields.START_OF_TABLE if run["algorithm"] == "table" else fields.START, run),
        "more_run": inputs("run", fields.MORE_RUN, run),
        "version": version(problem) if problem else "",
    }


def version(problem: Problem) -> str:
    """Tells whether somebody else saved while the form was open."""
    return hashlib.sha256(json.dumps(problem.to_dict(), sort_keys=True).encode()).hexdigest()


def stored_target_label(objective: Objective, fitted: FittedCurve) -> str:
    """Stands for a target that the problem holds as numbers, which would not fit a field."""
    return f"(stored for {objective.name}, {fitted.curve})" if objective.curves else f"(stored for {objective.name})"


def _list_rows(objective: Objective) -> list[dict[str, Any]]:
    """An objective with several curves has a row for each, and its unit in the first."""
    listed: list[dict[str, Any]] = []
    for fitted in objective.fitted_curves:
        target = stored_target_label(objective, fitted) if isinstance(fitted.target, Curve) else fitted.target
        listed.append(dict(objective) | dict(fitted) | {"target": target, "unit": "" if listed else objective.unit})
    return listed or [dict(objective)]
