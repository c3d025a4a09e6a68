"""The mistakes in a problem's formulas that their text alone shows."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from optserver.core.cases import CASE
from optserver.core.errors import Mistake, Place
from optserver.core.formulas import CircularFormulas, Formulas, parse_formula
from optserver.core.schema import suggestion
from optserver_worker.formula.operations import FUNCTIONS
from optserver_worker.formula.syntax import TOKEN

if TYPE_CHECKING:
    from optserver.core.problem import Problem


def find_formula_mistakes(problem: "Problem") -> Iterator[Mistake]:
    computed, conditions = problem.list_formulas(), _list_conditions(problem)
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
        for name, compared in parse_formula(text).find_compared_constants():
            if isinstance(compared, str) and name in choices and compared not in choices[name]:
                hint = suggestion(compared, [choice for choice in choices[name] if isinstance(choice, str)])
                yield Mistake(f"{name} is never the text '{compared}'; {hint}", place)


def find_mistyped_formulas(problem: "Problem") -> Iterator[Mistake]:
    """What has a value, but not the one that was meant. A stored problem may hold these, and still opens."""
    options = {variable.name: variable.choices or (0,) for variable in problem.variables}
    options |= {name: tuple(v[0]) if isinstance(v, list) else (v,) for name, v in problem.constants.items()}
    for place, _, text in [*problem.list_formulas(), *_list_conditions(problem)]:
        if number := _find_number_with_comma(text):
            cause = f"{number} is read as two numbers; write a decimal point, no separators, and a list as [a, b]"
            yield Mistake(cause, place)
        if number := _find_percentage(text):
            yield Mistake(f"{number}% is no percentage, since % gives a remainder; write {number} / 100", place)
        compared_constants = parse_formula(text).find_compared_constants()
        for name in sorted(parse_formula(text).numeric_names & options.keys()):
            is_told_below = any(name == other and not isinstance(value, str) for other, value in compared_constants)
            if all(isinstance(option, str) for option in options[name]) and not is_told_below:
                yield Mistake(f"{name} is text, which can only be compared, as in == {options[name][0]!r}", place)
        for name, compared in compared_constants:
            is_text = isinstance(compared, str)
            if name in options and all(isinstance(option, str) != is_text for option in options[name]):
                kind, advice = ("not text", "leave out the") if is_text else ("text", "put that in")
                yield Mistake(f"{name} is {kind}, and so never {compared!r}; {advice} quotation marks", place)
            elif name == CASE and problem.cases and compared not in problem.case_names:
                yield Mistake(f"there is no case '{compared}'; {suggestion(str(compared), problem.case_names)}", place)


def _find_number_with_comma(text: str) -> str:
    """The first such as 1,5 or 250,000 that stands where no list of values is expected; empty if there is none."""
    tokens, takes_values = list(TOKEN.finditer(text)), [False]
    for before, token, after in zip([None, *tokens], tokens, tokens[1:], strict=False):
        if token[0] in ("(", "["):
            is_call = before is not None and (before[0] == "in" or (before["function"] or "") in FUNCTIONS)
            takes_values.append(token[0] == "[" or is_call)
        elif token[0] in (")", "]"):
            takes_values.pop()
        elif token[0] == "," and not takes_values[-1] and before and before["number"] and after["number"]:
            number = text[before.start() : after.end()]
            if len(number.split()) == 1:
                return number
    return ""


def _find_percentage(text: str) -> str:
    """The first number with a % and a sign after it, as in `90% - stress`; empty if there is none."""
    tokens = list(TOKEN.finditer(text))
    triples = zip(tokens, tokens[1:], tokens[2:], strict=False)
    return next((a[0] for a, b, c in triples if a["number"] and b[0] == "%" and c[0] in ("+", "-")), "")


def _list_conditions(problem: "Problem") -> list[tuple[Place, str, str]]:
    return [
        (("variables", index, "active_if"), variable.name, variable.active_if)
        for index, variable in enumerate(problem.variables)
        if variable.active_if
    ]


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
