"""The one gate that judges every result."""

import math
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from optserver.core.arrays import Floats
from optserver.core.cases import Case, find_unaligned_lists, list_returned_names, split_name
from optserver.core.curves import Curve, check_sides, is_airfoil_pressure, put_upper_side_first, residual
from optserver.core.errors import InputError
from optserver.core.formulas import Formulas, compute_formula, unwrap
from optserver.core.objectives import FittedCurve, Objective
from optserver.core.other_outputs import has_only_ends, name_ends, select_other_outputs
from optserver.core.problem import Constraint, Problem
from optserver.core.schema import quote
from optserver.core.variables import is_finite
from optserver_worker.formula import Formula, FormulaError
from optserver_worker.plain_values import find_complaint, make_plain

REASON_LENGTH = 500
WORST_EXCESS = 1e305  # so that a sum over every bound is still finite
NOT_FINITE = ("nan", "inf", "infinity")  # as text, which is how strict JSON carries them
QUOTED_VALUE = re.compile(r"\s*([-+]?([\d.]+(e[-+]?\d+)?|nan|inf|infinity)|true|false|yes|no)\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Verdict:
    """What became of one design: `values` if it passed, else a `reason`."""

    values: Floats | None = None
    """In the order of `Problem.output_names`, in the user's signs. A list is stood for by its worst element."""
    residuals: dict[int, Floats] = field(default_factory=dict)
    """For each curve objective, by its index: its curves minus their targets, over their sigmas, end to end."""
    reason: str = ""
    computed: dict[str, Any] = field(default_factory=dict)
    """What formulas gave that is not among the values, and the ends of `lists`. Kept with the solver's outputs."""
    lists: frozenset[str] = frozenset()
    """The constraints whose values stand for lists."""
    other_outputs: dict[str, float] = field(default_factory=dict)
    """The numbers, returned or computed, that are not among the values."""
    ends: dict[str, Floats] = field(default_factory=dict)
    """For each constraint: the least and the greatest element of its list, or its one number twice."""


class _Rejected(Exception):
    pass


def judge(
    problem: Problem,
    outputs: Mapping[str, Any] | None,
    point: Floats | None = None,
    *,
    is_earlier: bool = False,
    is_arriving: bool = False,
) -> Verdict:
    """Passes outputs only if every objective and constraint has a finite number. Formulas may use the design's `point`.

    An earlier result may hold a formula's value without the outputs that it was computed from.
    Its airfoil's sides and its tables are checked only while it is arriving in a run, so that a stored verdict stands.
    """
    try:
        plain = _gather_cases(problem, _read_outputs(problem, outputs))
        design = {} if point is None else problem.design(point)
        return _measure(problem, plain, design, is_earlier, is_stored=is_earlier and not is_arriving)
    except _Rejected as rejection:
        return Verdict(reason=str(rejection)[:REASON_LENGTH])


def judge_case(problem: Problem, case: Case, outputs: Mapping[str, Any] | None) -> tuple[dict[str, Any], str]:
    """One case's outputs as plain values, or else why it failed. Formulas wait until all cases are judged together."""
    try:
        plain, wanted = _read_outputs(problem, outputs), list_returned_names(problem, case)
        _require_names(wanted, plain)
        for name in wanted:
            if _lacks_a_number(plain[name]):
                raise _Rejected(f"{name} is not finite")
    except _Rejected as rejection:
        return {}, str(rejection)[:REASON_LENGTH]
    return plain, ""


def _read_outputs(problem: Problem, outputs: Mapping[str, Any] | None) -> dict[str, Any]:
    if outputs is None:
        raise _Rejected("the solver gave no result")
    if not isinstance(outputs, Mapping):
        raise _Rejected(f"expected a dictionary of outputs, found {type(outputs).__name__}")
    try:
        plain: dict[str, Any] = make_plain(outputs)
    except RecursionError:
        raise _Rejected("the outputs are nested too deeply") from None
    if (complaint := find_complaint(plain)) and not _is_declared_number(problem, plain["error"]):
        raise _Rejected(complaint)
    return plain


def _is_declared_number(problem: Problem, error: Any) -> bool:
    is_message = isinstance(error, str) and not _is_not_finite(error)
    declared = (split_name(name, problem.case_names)[1] for name in [*problem.output_names, *problem.solver_outputs])
    return "error" in declared and not is_message


def _gather_cases(problem: Problem, outputs: dict[str, Any]) -> dict[str, Any]:
    """Adds a bare `CD`, as a table with a row for each case. An output that is itself a list gives all its elements."""
    if not problem.cases:
        return outputs
    by_case = [_read_outputs(problem, case.select(outputs)) for case in problem.cases]
    shared = [name for name in problem.solver_outputs if all(name in own for own in by_case)]
    items = {name: [_list_items(own[name]) for own in by_case] for name in shared}
    if cause := find_unaligned_lists(problem, {name: tuple(map(len, lists)) for name, lists in items.items()}):
        raise _Rejected(cause)
    return outputs | items


def _list_items(value: Any) -> list[Any]:
    return listed if isinstance(listed := unwrap(value), list) else [value]


def _lacks_a_number(value: Any) -> bool:
    """Text and truth values may serve a formula, so only a missing number counts."""
    return any(
        item is None or (isinstance(item, float | str) and _is_not_finite(str(item))) for item in _list_items(value)
    )


def _measure(
    problem: Problem, outputs: dict[str, Any], design: Mapping[str, Any], is_earlier: bool, is_stored: bool
) -> Verdict:
    is_trusted = is_stored or bool(problem.solver and problem.solver.builtin)
    # An earlier result may hold a curve objective's number without the curve.
    curves = {
        index: objective
        for index, objective in enumerate(problem.objectives)
        if objective.curve_names and (outputs.keys() >= {*objective.curve_names} or objective.name not in outputs)
    }
    formulas = _choose_formulas(problem, outputs, is_earlier)
    _require_outputs(
        problem, outputs, {objective.name: objective.curve_names for objective in curves.values()}, formulas
    )
    found, residuals = outputs | problem.constants | dict(design), {}
    for index, objective in curves.items():
        with np.errstate(over="ignore", invalid="ignore"):
            residuals[index] = np.concatenate(
                [_residual(objective, fitted, outputs, is_trusted) for fitted in objective.fitted_curves]
            )
            found[objective.name] = _number(objective.name, float(np.mean(residuals[index] ** 2)))
    for name in formulas:
        if not is_stored:
            _require_plain_lists(problem, name, found)
        found[name] = _compute(problem, name, found)
    values = {objective.name: _number(objective.name, found[objective.name]) for objective in problem.objectives}
    limited = [c for c in problem.constraints if c.name not in values and c.name not in design]
    numbers = _list_numbers(outputs).difference(formulas) if is_earlier and limited else set()
    ends = {c.name: [outputs[end] for end in name_ends(c.name)] for c in limited if has_only_ends(c.name, numbers)}
    # A worst element is one of the ends. Any other number was converted or corrected, or comes from another column.
    ends = {name: pair for name, pair in ends.items() if outputs[name] in pair}
    elements = {c.name: _read_elements(c, ends.get(c.name, found[c.name])) for c in limited}
    values |= {c.name: _worst_element(c, elements[c.name]) for c in limited}
    lists = frozenset(c.name for c in limited if isinstance(listed := unwrap(found[c.name]), list) and len(listed) > 1)
    computed = {name: found[name] for name in formulas if name not in values or name in lists}
    computed |= _find_ends(problem, {c.name: unwrap(found[c.name]) for c in limited if c.name in lists})
    others = select_other_outputs(problem, outputs | computed)
    spans = {name: np.array([each.min(), each.max()]) for name, each in elements.items()}
    return Verdict(
        np.array(list(values.values())), residuals, computed=computed, lists=lists, other_outputs=others, ends=spans
    )


def _find_ends(problem: Problem, lists: Mapping[str, list[float]]) -> dict[str, float]:
    """None where a table has all that it needs: for a list of a number for each case, or one that takes no solve."""
    ends: dict[str, float] = {}
    for name, listed in lists.items():
        is_by_case = len(listed) == len(problem.cases) and not split_name(name, problem.case_names)[0]
        if not is_by_case and not problem.formulas.is_known(name):
            ends |= zip(name_ends(name), (min(listed) + 0, max(listed) + 0), strict=True)  # true is 1
    return ends


def _choose_formulas(problem: Problem, outputs: Mapping[str, Any], is_earlier: bool) -> list[str]:
    """The names to compute, in order. For an earlier result, those whose inputs it has."""
    formulas = problem.formulas
    if not is_earlier:
        return list(formulas.by_name)
    at_hand = {*outputs, *formulas.given, *(o.name for o in problem.objectives if o.curve_names)}
    numbers = _list_numbers(outputs) if formulas.by_name else set()
    chosen = []
    for name, formula in formulas.by_name.items():
        if at_hand.issuperset(formula.names) and not lacks_a_list(problem, name, numbers):
            at_hand.add(name)
            chosen.append(name)
    return chosen


def _list_numbers(outputs: Mapping[str, Any]) -> set[str]:
    return {name for name, value in outputs.items() if type(value) in (int, float)}


def lacks_a_list(problem: Problem, name: str, numbers: Container[str]) -> bool:
    """Whether a formula takes for a list what an earlier result has only among its single `numbers`.

    A table keeps only the worst element and the ends of a list, from which no mean or sum can be had.
    """
    formulas = problem.formulas
    if any(has_only_ends(used, numbers) for used in formulas.by_name[name].names):
        return True
    if not formulas.by_name[name].reduced_names:
        return False
    reduced = [each for each in formulas.list_reduced(name) if not formulas.is_known(each)]
    sources, limited = formulas.list_solver_outputs(reduced), problem.output_names[len(problem.objectives) :]
    if name in numbers and any(each in numbers and each in limited for each in reduced):
        return True
    return bool(sources) and all(source in numbers for source in sources)


def _require_outputs(
    problem: Problem, outputs: Mapping[str, Any], curves: Mapping[str, list[str]], formulas: list[str]
) -> None:
    by_name = problem.formulas.by_name
    used = [*problem.output_names, *(used for name in formulas for used in by_name[name].names)]
    derived = {*problem.formulas.given, *formulas}
    # An earlier result that has neither a formula's value nor its sources is told which of these it lacks.
    lacking = [name for name in used if name in by_name and name not in derived and name not in outputs]
    used = [name for name in used if name not in lacking] + problem.formulas.list_solver_outputs(lacking)
    wanted = (each for name in used if name not in derived for each in curves.get(name, [name]))
    _require_names(list(dict.fromkeys(wanted)), outputs)
    if lacking:
        raise _Rejected(f"{lacking[0]} is computed from a list, of which this result has only one number")


def _require_names(wanted: list[str], outputs: Mapping[str, Any]) -> None:
    if missing := [name for name in wanted if name not in outputs]:
        others = [str(name) for name in outputs if name not in wanted] or [f"only {', '.join(map(str, outputs))}"]
        raise _Rejected(f"expected {', '.join(missing)}, found {', '.join(others) if outputs else 'nothing'}")


def _require_plain_lists(problem: Problem, name: str, found: Mapping[str, Any]) -> None:
    """Of a table, [] would take one cell, where a row or an element of each row was meant."""
    for used in problem.formulas.list_indexed(name):
        rows = found.get(used)
        if isinstance(rows, list) and 1 < len(rows) < len(unwrap(rows)):
            cause = f"{used} is a table, of which [] takes one cell and no row; return the row as an output"
            if problem.cases and not split_name(used, problem.case_names)[0]:
                cause = f"{used} is a list in each case, so [] needs one case's, as {problem.case_names[0]}.{used}"
            raise _Rejected(f"{name} cannot be computed: {cause}")


def _compute(problem: Problem, name: str, found: Mapping[str, Any]) -> Any:
    formulas = problem.formulas
    formula = formulas.by_name[name]
    if formula.uses_pi and "pi" not in formulas.given and _is_other_pi(formulas, found):
        raise _Rejected(f"{name} cannot be computed: pi is the constant, but an output has that name too; rename it")
    outputs = formula.numeric_names.intersection(formula.names) - formulas.given
    numbers = {used: _drop_quoted_values(formula, used, unwrap(found[used])) for used in outputs}
    try:
        return compute_formula(formula, {**found, **numbers})
    except FormulaError as error:
        raise _Rejected(f"{name} cannot be computed: {error}") from None


def _drop_quoted_values(formula: Formula, name: str, value: Any) -> Any:
    """A text such as "0", "false" or "NaN" would differ from every number. So it counts as no value."""
    if isinstance(value, list):
        return [_drop_quoted_values(formula, name, item) if isinstance(item, str) else item for item in value]
    is_quoted = isinstance(value, str) and QUOTED_VALUE.fullmatch(value)
    return math.nan if is_quoted and (name, value) not in formula.find_compared_constants() else value


def _is_other_pi(formulas: Formulas, found: Mapping[str, Any]) -> bool:
    """A solver may return the constant among its own values, with fewer digits."""
    value = found.get("pi", math.pi)
    return "pi" in formulas.by_name or not (isinstance(value, float) and abs(value - math.pi) < 1e-4)


def _read_elements(constraint: Constraint, value: Any) -> Floats:
    items = listed if isinstance(listed := unwrap(value), list) and listed else [value]
    return np.array([_read_element(constraint, item) for item in items])


def _worst_element(constraint: Constraint, numbers: Floats) -> float:
    """A constraint on a list holds for each element, so the one that comes nearest to breaking it decides."""
    return float(numbers[constraint.measure_excesses(numbers).max(axis=-1).argmax()])


def _read_element(constraint: Constraint, value: Any) -> float:
    """True and false are 1 and 0 where the limits tell them apart. A false in place of a stress is no result."""
    if isinstance(value, bool) and constraint.tells_truth_values:
        return float(value)
    return _number(constraint.name, value)


def _number(name: str, value: Any) -> float:
    if isinstance(listed := unwrap(value), list) and len(listed) == 1:  # what a model predicts for one row
        value = listed[0]
    if isinstance(value, str) and _is_not_finite(value):
        value = math.nan
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise _Rejected(f"{name} is not a number: {quote(value)}")
    if not is_finite(value):
        raise _Rejected(f"{name} is not finite")
    return float(value)


def _is_not_finite(text: str) -> bool:
    return text.lower().lstrip("+-") in NOT_FINITE


def _residual(objective: Objective, fitted: FittedCurve, outputs: Mapping[str, Any], is_trusted: bool) -> Floats:
    """`is_trusted` says that the order of an airfoil's sides is known to be right."""
    if not isinstance(fitted.target, Curve):
        raise InputError(f"objectives '{objective.name}', target: the file {fitted.target} has not been read")
    try:
        curve = Curve.from_dict(outputs[name := fitted.curve])
        if is_airfoil_pressure(name, curve):
            curve = put_upper_side_first(curve, outputs["shape"]) if "shape" in outputs else curve
            if not is_trusted:
                check_sides(curve, fitted.target)
        return residual(curve, fitted.target) / (fitted.sigma or 1.0)
    except ValueError as error:
        cause = str(error).splitlines()[0]
        detail = "is not finite" if "finite" in cause else f"cannot be compared with its target: {cause}"
        raise _Rejected(f"{fitted.curve} {detail}") from None


def minimized(problem: Problem, values: Floats) -> Floats:
    """(n, outputs) to (n, objectives), with every goal turned into minimizing."""
    return values[:, : len(problem.objectives)] * problem.signs


def excesses(problem: Problem, values: Floats) -> Floats:
    """(n, outputs) to (n, bounds): how far past each constraint's min and max. Feasible is at most 0 throughout.

    Known constraints are left to the `Space`.
    """
    names = problem.output_names
    found = [c.measure_excesses(values[:, names.index(c.name)]) for c in problem.solved_constraints]
    return np.hstack([np.empty((len(values), 0)), *found]).clip(-WORST_EXCESS, WORST_EXCESS)


def excesses_of_ends(problem: Problem, values: Floats, ends: Mapping[str, Floats]) -> Floats:
    """(bounds,) for one result: a list's least element is held against its min, and its greatest against its max."""
    pairs = [ends.get(name, [value, value]) for name, value in zip(problem.output_names, values, strict=True)]
    return excesses(problem, np.transpose(pairs)).max(axis=0)


def violations(problem: Problem, values: Floats) -> Floats:
    """(n,): the sum of each row's positive excesses; 0 is feasible."""
    return np.maximum(excesses(problem, values), 0).sum(axis=1)
