"""What is wrong with a problem's templates, found before any solver time is spent on it."""

import difflib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from optserver.core.errors import InputError
from optserver.core.formulas import parse_formula
from optserver.core.problem import Problem
from optserver.core.space import Space
from optserver.core.variables import Value, Variable
from optserver_worker.formula import Formula, FormulaError
from optserver_worker.protocols.templates import BRACES, TemplateField, find_fields

LIKENESS = 0.75  # of a mistyped name to the right one: enough for two swapped letters among four
TRIED_VALUES = 101  # of a variable, which a format should tell apart
MOST_SUSPECTS = 200  # different texts in braces that are compared with the names
# Neither a block of a program nor a list: it has commas only inside round brackets.
FIELD_LIKE = re.compile(r"""(?:[^;,"'$\\(]|\([^;"'$\\)]*+\)?+){1,200}+""")
POWER = re.compile(rb" *(?:\*\*|\^) *[-+(\d]")


@dataclass(frozen=True)
class Occurrence:
    """Where a text first stands between delimiters."""

    path: str
    line: int
    shown: str  # with its delimiters
    field: TemplateField | None

    def __str__(self) -> str:
        return f"{self.shown[:80]} in {self.path}, line {self.line}"


class TemplateReview:
    def __init__(self, problem: Problem, templates: Mapping[str, bytes]) -> None:
        self._problem = problem
        self._values = problem.values | (problem.cases[0].inputs if problem.cases else {})
        self._values |= problem.list_level_inputs(0)
        self._names = [*(variable.name for variable in problem.variables), *self._values]
        self._found: dict[str, Occurrence] = {}
        self._bases: dict[str, Occurrence] = {}  # the fields that the template's own text raises to a power
        delimiters = problem.solver.delimiters if problem.solver else BRACES
        for path, content in templates.items():
            line, position = 1, 0
            for place, field in find_fields(content, set(self._names), delimiters):
                line, position = line + content.count(b"\n", position, place.start()), place.start()
                text, shown = (group.decode(errors="replace").strip() for group in place.group(1, 0))
                self._found.setdefault(text, Occurrence(path, line, shown, field))
                if field and POWER.match(content, place.end()):
                    self._bases.setdefault(text, Occurrence(path, line, shown, field))
        used = {name for found in self._found.values() if found.field for name in found.field.names}
        varying = [
            *(variable.name for variable in problem.variables),
            *(problem.cases[0].values if problem.cases else ()),
            *(problem.fidelities[0].values if problem.fidelities else ()),
        ]
        self._unused = [name for name in varying if templates and name not in used]

    def refuse_mistyped_fields(self) -> None:
        """Otherwise the solver would be given the same input for every value of that variable."""
        for found, name, advice in self._find_near_misses(self._unused):
            raise InputError(
                f"solver, templates: {found} would stay as it is, and '{name}' is in no template; {advice}",
                ("solver", "templates"),
            )

    def list_fields(self) -> dict[str, TemplateField]:
        """By where they stand."""
        return {str(found): found.field for found in self._found.values() if found.field}

    def list_formatted_fields(self) -> dict[str, TemplateField]:
        return {place: field for place, field in self.list_fields().items() if field.format}

    def list_remarks(self) -> Iterator[str]:
        if unused := [name for name in self._unused if not self._is_for_formulas(name)]:
            names = ", ".join(unused[:20]) + (" and more" if len(unused) > 20 else "")
            yield f"No template has a field for {names}; the solver can get that only from its parameter file."
        for found, _, advice in self._find_near_misses(self._names):
            yield f"{found} is no field, and stays as it is; {advice}"
        middle = self._problem.design(Space(self._problem).midpoint()) | self._values
        variables = {variable.name: variable for variable in self._problem.variables}
        for found in self._bases.values():
            if found.field and any(_may_be_negative(variables.get(name)) for name in found.field.names):
                yield f"{found} is raised to a power, and -2**2 is often -4; put it in round brackets."
        for found in self._found.values():
            if found.field and (found.field.format or not isinstance(found.field.source, str)):
                for variable in filter(None, map(variables.get, found.field.names)):
                    if remark := _judge_format(found.field, variable, middle):
                        yield f"{found} {remark}."
                        break

    def _is_for_formulas(self, name: str) -> bool:
        """A case's value, such as its weight, need not reach the solver."""
        return name in self._values and any(
            name in parse_formula(text).names for *_, text in self._problem.list_formulas()
        )

    def _find_near_misses(self, names: list[str]) -> Iterator[tuple[Occurrence, str, str]]:
        by_lower_case = {name.lower(): name for name in names}
        suspects = [text for text, found in self._found.items() if not found.field and re.search(r"[^\W\d]", text)]
        for text in filter(FIELD_LIKE.fullmatch, suspects[:MOST_SUSPECTS] if names else ()):
            words = [*re.findall(r"[^\W\d]\w*", text), re.split("[:=]", text)[0].strip()]
            for word in (word for word in words if word in names or word not in self._names):
                if close := difflib.get_close_matches(word.lower(), by_lower_case, 1, LIKENESS):
                    name = by_lower_case[close[0]]
                    yield self._found[text], name, self._explain(text) if word == name else f"did you mean '{name}'?"
                    break

    def _explain(self, text: str) -> str:
        """Why a text that holds a right name is no field."""
        body, colon, form = text.partition(":")
        try:
            unknown = [name for name in Formula(body).names if name not in self._names]
        except FormulaError as error:
            return f"{error}."
        if unknown or not colon:
            return f"there is no variable or value '{unknown[0]}'." if unknown else "it gives a list."
        return f"'{form}' is not a format such as 8.3f, .6e or 4d."


def _judge_format(field: TemplateField, variable: Variable, middle: Mapping[str, Value]) -> str:
    exact, written = set(), set()
    for value in _spread_values(variable):
        values = {**middle, variable.name: value}
        try:
            exact.add(field.compute(values))
            written.add(field.write(values))
        except ValueError as error:
            return f"fails the evaluation where {variable.name} is {value}: {error}"
    if field.format and len(written) < len(exact):
        counts = f"{len(exact)} values across its range are written as {len(written)}"
        return f"is too coarse for {variable.name}: {counts}, and the search can try only those; write more digits"
    return ""


def _may_be_negative(variable: Variable | None) -> bool:
    return bool(variable and any(not isinstance(value, str) and value < 0 for value in _spread_values(variable)))


def _spread_values(variable: Variable) -> list[Value]:
    if variable.type == "choice":
        return list(variable.choices)
    lower, upper = variable.bounds
    numbers = (np.geomspace if variable.log else np.linspace)(lower, upper, TRIED_VALUES)
    if variable.spacing:
        numbers = lower + np.floor((numbers - lower) / variable.spacing + 1e-9) * variable.spacing
    return [variable.value(number) for number in numbers.tolist()]
