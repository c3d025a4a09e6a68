"""How the results of a design's cases become the result of the design."""

from collections import defaultdict, deque
from collections.abc import Mapping
from typing import Any

from optserver.core import gate
from optserver.core.cases import CASE, Case
from optserver.core.errors import InputError
from optserver.core.fidelities import FIDELITY
from optserver.core.problem import Problem
from optserver.core.schema import quote
from optserver.core.variables import Design

Outputs = Mapping[str, Any] | None


def join_reasons(reasons: Mapping[str, str]) -> str:
    """One reason from each failed case's. The case stands before the first colon, up to which a share link shows it."""
    cases: dict[str, list[str]] = defaultdict(list)
    for case, reason in reasons.items():
        cases[reason].append(case)
    joined = []
    for reason, names in cases.items():
        cause, colon, detail = reason.partition(": ")
        joined.append(f"{cause} in case{'s' * (len(names) > 1)} {', '.join(names)}{colon}{detail}")
    return "; ".join(joined)[: gate.REASON_LENGTH]


def list_items(problem: Problem, design: Design, fidelity: int) -> list[Design]:
    """What `ask` gives for a design: the design with the solver's values or, with cases, an item for each."""
    design = design | problem.values | problem.list_level_inputs(fidelity)
    return [design | case.inputs for case in problem.cases] or [design]


def split_fidelity(problem: Problem, item: Mapping[str, Any]) -> tuple[Mapping[str, Any], int | None]:
    """An item without what its level added, and that level if it names one."""
    if not (problem.fidelities and isinstance(item, Mapping) and FIDELITY in item):
        return item, None
    fidelity = problem.find_fidelity(item[FIDELITY])
    inputs = problem.list_level_inputs(fidelity)
    for name, value in inputs.items():
        if item.get(name, value) != value:
            raise InputError(f"{name} is {quote(value)} at the fidelity {item[FIDELITY]}, not {quote(item[name])}")
    return {name: value for name, value in item.items() if name not in inputs}, fidelity


class CaseCollector:
    """Holds what `tell` is given for single cases, until a design has a result in each."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._told: dict[bytes, dict[str, deque[tuple[dict[str, Any], str]]]] = defaultdict(lambda: defaultdict(deque))

    def split_item(self, item: Mapping[str, Any]) -> tuple[Mapping[str, Any], Case | None]:
        """An item's design, and its case if it names one."""
        if not isinstance(item, Mapping):
            return item, None
        constants = self._problem.values.items()
        item = {name: value for name, value in item.items() if (name, value) not in constants}
        if not self._problem.cases or CASE not in item:
            return item, None
        case = self._problem.find_case(item[CASE])
        for name, value in case.values.items():
            if item.get(name, value) != value:
                raise InputError(f"{name} is {quote(value)} in the case {case.name}, not {quote(item[name])}")
        inputs = case.inputs
        return {name: value for name, value in item.items() if name not in inputs}, case

    def add(self, design_key: bytes, case: Case, outputs: Outputs) -> Outputs:
        """The whole design's outputs, or its failure under "error", once this was the last case. Until then, None."""
        plain, reason = gate.judge_case(self._problem, case, outputs)
        told = self._told[design_key]
        told[case.name].append((case.qualify(plain), reason))
        if not all(told[name] for name in self._problem.case_names):
            return None
        results = {name: told[name].popleft() for name in self._problem.case_names}
        if reasons := {name: reason for name, (_, reason) in results.items() if reason}:
            return {"error": join_reasons(reasons)}
        return {name: value for named, _ in results.values() for name, value in named.items()}
