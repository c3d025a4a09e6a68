"""`[[cases]]`: the operating points or load cases in each of which every design is solved.

What belongs to one case is named `case.name`. A bare name stands for the list over all cases.
"""

import difflib
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import field_validator

from optserver.core.errors import Mistake
from optserver.core.formulas import parse_formula
from optserver.core.schema import Table
from optserver.core.variables import Choice, Name, Value
from optserver_worker.formula import FormulaError
from optserver_worker.formula.syntax import TOKEN

if TYPE_CHECKING:
    from optserver.core.problem import Problem

CASE = "case"  # under which a solver gets the name of its case
NamedTexts = tuple[tuple[str, str], ...]


class Case(Table):
    name: Name
    values: dict[Name, Choice] = {}

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if "." in name or "`" in name:
            raise ValueError("cannot hold a dot or a backtick, since it starts the names of the case's outputs")
        return name

    @property
    def inputs(self) -> dict[str, Value]:
        """What the solver gets beside the variables."""
        return self.values | {CASE: self.name}

    def qualify(self, named: Mapping[str, Any]) -> dict[str, Any]:
        """With `CD` as `cruise.CD`."""
        return {f"{self.name}.{name}": value for name, value in named.items()}

    def select(self, named: Mapping[str, Any]) -> dict[str, Any]:
        """The inverse of `qualify`, which passes over what is not of this case."""
        prefix = f"{self.name}."
        return {name.removeprefix(prefix): value for name, value in named.items() if str(name).startswith(prefix)}


def split_name(name: str, case_names: Collection[str]) -> tuple[str, str]:
    """The case that a name belongs to, or "" for none, and the name as the solver knows it."""
    case, dot, rest = name.partition(".")
    return (case, rest) if dot and case in case_names else ("", name)


def list_case_constants(cases: Sequence[Case]) -> dict[str, Any]:
    """For formulas: each case's inputs by their whole names, and as lists by their bare ones.

    A list is a table of one row, which is how a formula over many designs takes what is the same for all.
    """
    constants: dict[str, Any] = {}
    for case in cases:
        constants |= case.qualify(case.inputs)
        for name, value in case.inputs.items():
            constants.setdefault(name, [[]])[0].append(value)
    return constants


def list_returned_names(problem: "Problem", case: Case) -> list[str]:
    """What the solver must return in a case, by the names that it knows."""
    split = [split_name(name, problem.case_names) for name in problem.name_curves(problem.solver_outputs)]
    return list(dict.fromkeys(name for owner, name in split if owner in ("", case.name)))


def list_entered_names(problem: "Problem") -> list[str]:
    """What people enter of a design in a manual run: the solver's outputs, and with cases those of each one."""
    if not problem.cases:
        return problem.solver_outputs
    return [f"{case.name}.{name}" for case in problem.cases for name in list_returned_names(problem, case)]


@lru_cache(maxsize=64)
def derive_case_formulas(
    case_names: tuple[str, ...], texts: NamedTexts, wanted: tuple[str, ...], shared: frozenset[str]
) -> NamedTexts:
    """`cruise.ratio` is the formula of `ratio` within that case. Gives those that the formulas or `wanted` names use.

    `shared` are the names that have one value for all cases.
    """
    by_name, derived = dict(texts), {}
    used = [*wanted, *(name for _, text in texts for name in parse_formula(text).names)]
    for name in used:
        case, bare = split_name(name, case_names)
        if case and bare in by_name and name not in by_name and name not in derived:
            formula = parse_formula(by_name[bare])
            names = [*formula.names, *["pi"] * formula.uses_pi]
            own = [n for n in names if n not in shared and not split_name(n, case_names)[0]]
            derived[name] = _qualify_formula(by_name[bare], case, own)
            used += [f"{case}.{each}" for each in own]
    return tuple(derived.items())


def _qualify_formula(text: str, case: str, names: Collection[str]) -> str:
    def qualify(token: re.Match[str]) -> str:
        name = token["quoted"] or token["name"]
        return f"`{case}.{name}`" if name in names else token[0]

    return TOKEN.sub(qualify, text)


def find_unaligned_lists(problem: "Problem", counts: Mapping[str, tuple[int, ...]]) -> str:
    """Why a formula would pair one case's elements with another's; empty if none would.

    `counts` says how many elements each case gives to each bare output.
    """
    counts = dict.fromkeys(problem.cases[0].inputs, (1,) * len(problem.cases)) | dict(counts)
    for name, formula in problem.formulas.by_name.items() if len(set(counts.values())) > 1 else ():
        for group in formula.paired_names:
            kinds = {counts[used]: used for used in sorted(group) if used in counts}
            if len(kinds) > 1:
                (ours, first), (theirs, second), *_ = kinds.items()
                case, a, b = next(row for row in zip(problem.case_names, ours, theirs, strict=True) if row[1] != row[2])
                return f"{name} cannot be computed: {first} and {second} have {a} and {b} elements in case {case}"
        if sources := formula.paired_names[-1] & counts.keys():
            counts[name] = counts[min(sources)]
    return ""


def describe_taken_names(problem: "Problem") -> dict[str, str]:
    """What has each name, for a message. Cases and fidelities may not use these names again."""
    outputs = [*problem.output_names, *(output.name for output in problem.outputs)]
    taken = dict.fromkeys(outputs, "an output") | dict.fromkeys(problem.values, "a value of the solver")
    return taken | {variable.name: "a variable" for variable in problem.variables}


def find_case_mistakes(problem: "Problem") -> Iterator[Mistake]:
    if not problem.cases:
        return
    taken = describe_taken_names(problem)
    if CASE in taken:
        yield Mistake(f"'{CASE}' gives the solver the name of its case, so {taken[CASE]} cannot have it", ("cases",))
    value_names = list(dict.fromkeys(name for case in problem.cases for name in case.values))
    for index, case in enumerate(problem.cases):
        if clash := taken.get(case.name, "a value" if case.name in value_names else ""):
            yield Mistake(f"{clash} has the same name", ("cases", index))
        for name in value_names:
            if name not in case.values:
                yield Mistake(f"'{name}' is missing, which other cases have", ("cases", index, "values"))
            elif name in taken or name == CASE:
                yield Mistake(f"{taken.get(name, 'its name')} is also called '{name}'", ("cases", index, "values"))


def find_misused_cases(problem: "Problem") -> Iterator[Mistake]:
    """What would fail every evaluation: a misspelt case, or an objective that has a value for each case."""
    if not problem.cases:
        return
    for name in problem.solver_outputs:
        word, dot, _ = name.partition(".")
        if dot and word not in problem.case_names and (close := difflib.get_close_matches(word, problem.case_names, 1)):
            yield Mistake(f"there is no case '{word}', as in {name}; did you mean '{close[0]}'?", ("cases",))
            return
    lists = _find_lists(problem)
    for index, objective in enumerate(problem.objectives):
        name = objective.name
        for k, curve in enumerate(objective.curve_names):
            if not split_name(curve, problem.case_names)[0]:
                yield Mistake(_ask_for_one_case(problem, curve), ("objectives", index, *objective.locate_curve(k)))
        if objective.formula and name in lists:
            cause = f"gives one {name} for each case; combine them with mean, sum, min or max"
            yield Mistake(cause, ("objectives", index, "formula"))
        elif not objective.curve_names and name in lists:
            cause = f"{_ask_for_one_case(problem, name)}, or give a formula such as mean({name})"
            yield Mistake(cause, ("objectives", index))


def _ask_for_one_case(problem: "Problem", name: str) -> str:
    return f"there is one {name} for each case; name one, as {problem.cases[0].name}.{name}"


def _find_lists(problem: "Problem") -> set[str]:
    """The outputs that have a value for each case, as computing the formulas with stand-in numbers shows."""
    found: dict[str, Any] = {
        variable.name: variable.choices[0] if variable.choices else 1.0 for variable in problem.variables
    }
    found |= problem.constants
    numbers = {objective.name for objective in problem.objectives if objective.curve_names}
    for name in problem.solver_outputs:
        is_one = name in numbers or split_name(name, problem.case_names)[0]
        found[name] = 1.0 if is_one else np.ones((1, len(problem.cases)))
    for name, formula in problem.formulas.by_name.items():
        with suppress(FormulaError):  # an output may be a list of another length, or text
            found[name] = formula.evaluate_many(found, 1)
    return {name for name, value in found.items() if np.size(value) > 1}
