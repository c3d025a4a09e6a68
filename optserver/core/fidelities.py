"""`[[fidelities]]`: cheaper versions of the solver, such as coarser meshes, and last the one that counts.

A problem lists its levels from the cheapest. Results number them from the other end, so that 0 is the last level with
or without any others.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from pydantic import Field

from optserver.core.cases import CASE, describe_taken_names
from optserver.core.errors import Mistake
from optserver.core.formulas import parse_formula
from optserver.core.schema import Table
from optserver.core.variables import Choice, Name, Number, Value

if TYPE_CHECKING:
    from optserver.core.problem import Problem

FIDELITY = "fidelity"  # under which a solver gets the name of its level, and the heading of that in tables
MOST_LEVELS = 5
LEAST_COST = 1e-5


class Fidelity(Table):
    name: Name
    values: dict[Name, Choice] = {}
    cost: Number | None = Field(None, ge=LEAST_COST)
    """Of one solve, against the last level's 1. It is measured if it is left out."""

    @property
    def inputs(self) -> dict[str, Value]:
        """What the solver gets beside the variables."""
        return self.values | {FIDELITY: self.name}


def match_levels(before: "Problem", after: "Problem") -> list[int | None]:
    """For each level of one problem: the level of another that gives the solver the same values, if there is one.

    A problem without fidelities has one level. Among levels with the same values, the name decides.
    """
    matches: list[int | None] = []
    old, new = _list_settings(before), _list_settings(after)
    for fidelity, values in enumerate(old):
        same = [other for other, theirs in enumerate(new) if theirs == values]
        if len(same) > 1 or old.count(values) > 1:
            named = [other for other in same if after.name_fidelity(other) == before.name_fidelity(fidelity)]
            same = named if after.fidelities else same[: fidelity == 0]
        matches.append(same[0] if same else None)
    return matches


def _list_settings(problem: "Problem") -> list[dict[str, Value]]:
    shared = problem.values | (problem.solver.options if problem.solver else {})
    return [shared | level.values for level in problem.levels] or [shared]


def find_fidelity_mistakes(problem: "Problem") -> Iterator[Mistake]:
    if not problem.fidelities:
        return
    if len(problem.fidelities) == 1:
        yield Mistake("give at least two, from the cheapest to the one that counts, or none", ("fidelities",))
        return
    if problem.is_manual:
        yield Mistake("a manual run has none; make a project for each kind of experiment", ("fidelities",))
    yield from _find_wrong_costs(problem)
    yield from _find_wrong_names(problem)


def _find_wrong_costs(problem: "Problem") -> Iterator[Mistake]:
    *cheap, last = problem.fidelities
    if last.cost not in (None, 1):
        cause = "the last level is the one that counts, and costs 1; give the others' costs as shares of it"
        yield Mistake(cause, ("fidelities", len(cheap), "cost"))
    given = [(index, level.cost) for index, level in enumerate(cheap) if level.cost is not None]
    for (index, cost), (_, following) in pairwise([*given, (len(cheap), 1)]):
        if cost >= following:
            cause = f"should be below {following:g}: levels are listed from the cheapest, and the last costs 1"
            yield Mistake(cause, ("fidelities", index, "cost"))
    if problem.run.seed is not None and problem.run.algorithm == "auto":
        for index, level in enumerate(cheap):
            if level.cost is None:
                cause = "a run with a seed needs it, since a measured cost would give other designs each time"
                yield Mistake(cause, ("fidelities", index, "cost"))


def _find_wrong_names(problem: "Problem") -> Iterator[Mistake]:
    taken = describe_taken_names(problem) | dict.fromkeys(problem.case_names, "a case")
    taken |= {name: "a value of the cases" for case in problem.cases for name in (CASE, *case.values)}
    if FIDELITY in taken:
        cause = f"'{FIDELITY}' gives the solver the name of its level, so {taken[FIDELITY]} cannot have it"
        yield Mistake(cause, ("fidelities",))
    value_names = list(dict.fromkeys(name for level in problem.fidelities for name in level.values))
    for index, level in enumerate(problem.fidelities):
        for name in value_names:
            place = ("fidelities", index, "values")
            if name not in level.values:
                yield Mistake(f"'{name}' is missing, which other levels have", place)
            elif name in taken or name == FIDELITY:
                yield Mistake(f"{taken.get(name, 'its name')} is also called '{name}'", place)
    for formula_place, _, text in problem.list_formulas():
        for name in parse_formula(text).names:
            if name in (FIDELITY, *value_names) and name not in taken:
                cause = f"'{name}' differs between the fidelities, and a formula is the same at all of them"
                yield Mistake(cause, formula_place)
