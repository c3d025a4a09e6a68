"""What a problem must pass before it is saved or run. A problem that is already stored opens without it."""

from collections.abc import Iterator

from optserver.core.cases import find_misused_cases
from optserver.core.errors import Mistake, Place
from optserver.core.formula_checks import find_mistyped_formulas
from optserver.core.formulas import parse_formula
from optserver.core.problem import Problem
from optserver.core.schema import refusal
from optserver.core.space import Space
from optserver_worker.formula import FormulaError

MOST_TRIED_ALONE = 20  # constraints that are searched one by one, to name the one that cannot be met


def check_readiness(problem: Problem) -> None:
    """Each check may rely on those before it."""
    quick = (_find_unfit_objectives, _find_useless_pruning, find_mistyped_formulas, find_misused_cases)
    for find in (*quick, _find_misshapen_formulas, _find_unmet_constraints):
        if mistakes := list(find(problem)):
            raise refusal(mistakes, problem)


def _find_unfit_objectives(problem: Problem) -> Iterator[Mistake]:
    if not problem.objectives and not problem.run.is_plan:
        yield Mistake("at least one is needed, unless the algorithm is lhs, sobol, grid or oat", ("objectives",))
    if not problem.objectives and problem.run.stop_when_stalled:
        yield Mistake("needs an objective", ("run", "stop_when_stalled"))
    for index, objective in enumerate(problem.objectives):
        if objective.curve_names and objective.goal == "maximize":
            yield Mistake("a curve's distance from its target can only be minimized", ("objectives", index, "goal"))


def _find_useless_pruning(problem: Problem) -> Iterator[Mistake]:
    if problem.run.prune and not problem.objectives:
        yield Mistake("needs an objective", ("run", "prune"))
    elif problem.run.prune and problem.solver and not problem.solver.runs_code:
        yield Mistake("needs a solver of your own, which shows its progress", ("run", "prune"))


def _find_misshapen_formulas(problem: Problem) -> Iterator[Mistake]:
    """Tries each formula that needs no solver, for lists that do not fit each other or their use."""
    formulas = problem.formulas
    found = {v.name: v.choices[0] if v.choices else v.lower for v in problem.variables} | problem.constants
    places: dict[str, Place] = {name: place for place, name, _ in reversed(problem.list_formulas())}
    known = {name: formula for name, formula in formulas.by_name.items() if formulas.is_known(name)}
    tried = [(places.get(name, ("cases",)), name, formula) for name, formula in known.items()]
    for index, variable in enumerate(problem.variables):
        if variable.active_if:
            tried.append((("variables", index, "active_if"), "", parse_formula(variable.active_if)))
    for place, name, formula in tried:
        try:
            found[name] = value = formula.evaluate_many(found, 1)
        except FormulaError as error:
            yield Mistake(str(error), place)
            return
        if value.ndim > 1 and place[0] in ("objectives", "variables"):
            yield Mistake("gives a list, where one value is needed", place)
    texts = {variable.name for variable in problem.variables if str in map(type, variable.choices)}
    for index, constraint in enumerate(problem.constraints):
        if constraint.name in texts:
            yield Mistake("a variable whose choices are text has no limits; use a formula", ("constraints", index))


def _find_unmet_constraints(problem: Problem) -> Iterator[Mistake]:
    known = problem.known_constraints
    if not known or not Space(problem).is_empty():
        return
    for constraint in known[:MOST_TRIED_ALONE]:
        # The others stay, without limits, since its formula may use theirs.
        free = {"min": None, "max": float("inf")}
        others = tuple(other if other is constraint else other.model_copy(update=free) for other in problem.constraints)
        if len(known) == 1 or Space(problem.model_copy(update={"constraints": others})).is_empty():
            cause = f"no design within the bounds was found in which it is {constraint.describe_limits()}"
            yield Mistake(cause, ("constraints", problem.constraints.index(constraint)))
            return
    names = ", ".join(constraint.name for constraint in known)
    yield Mistake(f"no design within the bounds was found that keeps all of {names}", ("constraints",))
