"""The mistakes in a problem's formulas that their names alone show."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from optserver.core.errors import Mistake, Place
from optserver.core.formulas import CircularFormulas, Formulas, parse_formula
from optserver.core.schema import suggestion

if TYPE_CHECKING:
    from optserver.core.problem import Problem


def find_formula_mistakes(problem: "Problem") -> Iterator[Mistake]:
    computed = problem.list_formulas()
    conditions: list[tuple[Place, str, str]] = [
        (("variables", index, "active_if"), variable.name, variable.active_if)
        for index, variable in enumerate(problem.variables)
        if variable.active_if
    ]
    yield from _find_clashes(problem, computed)
    for listed in (computed, conditions):
        try:
            Formulas([(name, text) for _, name, text in listed], ())
        except CircularFormulas as error:
            yield Mistake(str(error), next(place for place, name, _ in listed if name == error.name))
    given = [*(variable.name for variable in problem.variables), *problem.values]
    for place, _, text in conditions:
        for name in parse_formula(text).names:
            if name not in given:
                yield Mistake(f"there is no variable '{name}'; {suggestion(name, given)}", place)
    choices = {variable.name: variable.choices for variable in problem.variables}
    for place, _, text in [*computed, *conditions]:
        for name, compared in parse_formula(text).find_compared_texts():
            if name in choices and compared not in choices[name]:
                hint = suggestion(compared, [choice for choice in choices[name] if isinstance(choice, str)])
                yield Mistake(f"{name} is never the text '{compared}'; {hint}", place)


def _find_clashes(problem: "Problem", computed: list[tuple[Place, str, str]]) -> Iterator[Mistake]:
    texts: dict[str, str] = {}
    for place, name, text in computed:
        if texts.setdefault(name, text) != text:
            yield Mistake(f"'{name}' already has another formula", place)
    for index, objective in enumerate(problem.objectives):
        for k, curve in enumerate(objective.curve_names):
            if not texts.keys().isdisjoint({objective.name, curve}):
                place = ("objectives", index, *objective.locate_curve(k))
                yield Mistake("a curve comes from the solver, not from a formula", place)
