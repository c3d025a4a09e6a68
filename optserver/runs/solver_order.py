"""The order in which a solver gets its variables and values, and returns its outputs."""

from itertools import chain
from typing import Literal

from optserver.core.cases import split_name
from optserver.core.errors import InputError
from optserver.core.problem import Problem
from optserver.core.variables import Value, Variable
from optserver_worker.protocols import dakota

Kind = Literal["real", "integer", "stepped", "choice"]
Positions = list[list[str]]  # the names in each of a protocol's files


def require_same_order(before: Problem, after: Problem) -> None:
    """A script that goes by position would mix them up, and nothing would show it."""
    if after.solver is None or (protocol := after.solver.protocol) == "json":
        return
    pairs = zip(_list_positions(before, protocol), _list_positions(after, protocol), strict=True)
    for (old, new), is_wrong in zip(pairs, (_has_moved, _is_mixed_up), strict=True):
        if is_wrong(old, new):
            was, becomes = (", ".join(chain(*each)) for each in (old, new))
            raise InputError(
                f"the {protocol} protocol goes by position, and {was} would become {becomes}. "
                "Keep their order, or suit the solver to the new one and import this run's JSON export into a new run"
            )


def _has_moved(old: Positions, new: Positions) -> bool:
    """Whether a name has another place. A script need not count its inputs, so their number is no safeguard."""
    places = {name: place for place, name in enumerate(chain(*old))}
    return any(places.get(name, place) != place for place, name in enumerate(chain(*new)))


def _is_mixed_up(old: Positions, new: Positions) -> bool:
    """Whether the names have another order, or one takes another's place in a file that keeps its length."""
    known, wanted = list(chain(*old)), list(chain(*new))
    places = (place for a, b in zip(old, new, strict=True) if len(a) == len(b) for place in zip(a, b, strict=True))
    is_reordered = known != wanted and sorted(known) == sorted(wanted)
    return is_reordered or any(name != was and name in known for was, name in places)


def _list_positions(problem: Problem, protocol: str) -> tuple[Positions, Positions]:
    """Of the inputs, and of the outputs."""
    objectives, constraints = list_responses(problem)
    kinds, outputs = list_kinds(problem), objectives + constraints
    if protocol == "dakota":
        return [dakota.sort_names(kinds, kinds, list_choice_types(problem))], [list(dict.fromkeys(outputs))]
    return [list(kinds)], [objectives, constraints]


def list_values(problem: Problem) -> dict[str, Value]:
    """What a program gets after the variables. The first fidelity and the first case set the order for all."""
    if problem.solver and problem.solver.builtin:
        return {}
    firsts = [each.inputs for settings in (problem.fidelities, problem.cases) for each in settings[:1]]
    return {name: value for values in (problem.values, *firsts) for name, value in values.items()}


def list_kinds(problem: Problem) -> dict[str, Kind]:
    """Of the variables and the values. A value has one kind in all fidelities and cases, since Dakota sorts by it."""
    kinds: dict[str, Kind] = {v.name: "stepped" if v.type == "real" and v.step else v.type for v in problem.variables}
    settings = [each.inputs for group in (problem.fidelities, problem.cases) for each in group]
    for name, value in list_values(problem).items():
        types = {type(inputs[name]) for inputs in settings if name in inputs} or {type(value)}
        kinds[name] = "integer" if types == {int} else "real" if types <= {int, float} else "choice"
    return kinds


def list_choice_types(problem: Problem) -> dict[str, Literal["integer", "string", "real"]]:
    return {variable.name: _choice_type(variable) for variable in problem.variables if variable.choices}


def list_responses(problem: Problem) -> tuple[list[str], list[str]]:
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
