"""Which column of a table of earlier results holds each of a problem's variables and outputs."""

import difflib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from optserver.core.cases import split_name
from optserver.core.errors import InputError
from optserver.core.gate import lacks_a_list
from optserver.core.other_outputs import has_only_ends, name_ends
from optserver.core.problem import EXPORT_COLUMNS, Problem
from optserver.core.schema import suggestion
from optserver.formats.cells import fold, is_missing, is_number, split_unit, strip_prefix
from optserver.formats.data_table import DataTable
from optserver.formats.json_results import is_json, read_json_export
from optserver.formats.row_status import StatusColumn, find_status_columns
from optserver.formats.table import read_table
from optserver.formats.truth_columns import number_truth_values
from optserver.formats.units import find_quantity, find_unit, units_differ

STATUS = "status"  # no variable or output has this name, so it can be chosen beside them


class TableSource(StrEnum):
    OURS = "an export of optserver"
    DAKOTA = "Dakota's table"
    OPTUNA = "Optuna's trials"
    SPREADSHEET = "a spreadsheet"


@dataclass(frozen=True)
class Columns:
    table: DataTable
    source: TableSource
    headings: list[str]
    found: dict[str, int]
    """The column of each variable and output that has one."""
    statuses: list[StatusColumn] | None
    """The columns that say how a row ended. None if the user said that every row is to be taken as it is."""
    doubts: dict[str, str]
    """For each name whose column is missing or cannot be used: why."""
    outputs: list[str]
    """Those that are read. For a formula: what it is computed from or, if the table lacks some of that, its value."""
    returned: Sequence[Mapping[str, Any]] = ()
    """Of a JSON export: all that each row's solver returned, with the lists and curves that no cell can hold."""

    @property
    def unused(self) -> list[int]:
        taken = {*self.found.values(), *(status.column for status in self.statuses or ())}
        return [column for column in range(len(self.headings)) if column not in taken]

    def extra(self, name: str) -> int | None:
        """An unused column with this heading, such as the reason."""
        return next((column for column in self.unused if fold(self.headings[column]) == name), None)


def find_columns(
    content: bytes, problem: Problem, chosen: Mapping[str, str] | None = None, outputs: list[str] | None = None
) -> Columns:
    """Matches by name, never by place. `outputs` are those to look for, by default what a result needs.

    `chosen` gives the heading for names that the table spells otherwise. Under "status" it may give a heading,
    HEADING:CELL with the cell that means success, or '' for none.
    """
    chosen = dict(chosen or {})
    variables = [variable.name for variable in problem.variables]
    names = variables + (list_result_names(problem) if outputs is None else outputs)
    if outputs is None:
        names += [each for listed in _list_case_columns(problem).values() for each in listed if each not in names]
    for name in chosen.keys() - {*names, STATUS}:
        raise InputError(f"the problem has no variable or output '{name}'; {suggestion(name, [*names, STATUS])}")
    expected = {_loosen(name) for name in (*names, *chosen.values(), *EXPORT_COLUMNS, "state")} - {""}
    if is_json(content):
        table, returned = read_json_export(content)
    else:
        table, returned = read_table(content, knows=lambda cell: _loosen(cell) in expected), []
    if (headings := table.header) is None:
        raise InputError(f"has no header; add a first row that names the columns: {', '.join(names[:12])}")
    source, success = _recognize_source(headings), ""
    if ":" in (status := chosen.get(STATUS, "")) and status not in headings:
        chosen[STATUS], _, success = status.rpartition(":")
    found, doubts = _find_chosen(headings, {name: heading for name, heading in chosen.items() if heading})
    _match_names(headings, names, found, doubts)
    if source is TableSource.OPTUNA:
        found = _unnamed_objectives(headings, problem, set(found.values())) | found
    if outputs is None:
        whole = {name for row in returned for name, value in row.items() if type(value) not in (int, float)}
        outputs = _choose_outputs(problem, {*found, *name_end_columns(headings, found).values()}, whole)
    needless = set(names).difference(variables, outputs)
    found = {name: column for name, column in found.items() if name not in needless}
    spare = [column for column in range(len(headings)) if column not in found.values()]
    statuses: list[StatusColumn] | None = None
    if (column := found.pop(STATUS, None)) is not None:
        statuses = [StatusColumn(column, headings[column], success)]
    elif STATUS not in chosen:
        statuses = find_status_columns(
            table, [k for k in spare if source is not TableSource.OURS or headings[k] == STATUS]
        )
    fixed = {variable.name for variable in problem.variables if variable.bounds[0] == variable.bounds[1]}
    for name in (*variables, *outputs):
        if name not in found and name not in fixed:
            doubts.setdefault(name, _describe_absence(problem, name, [headings[column] for column in spare[:50]]))
    doubts = _check_groups(table, found, variables) | _check_units(table, problem, found) | doubts
    table = table.show_percentages((column, problem.units.get(name, "")) for name, column in found.items())
    table = number_truth_values(table, problem, {name: found[name] for name in outputs if name in found})
    return Columns(table, source, headings, found, statuses, doubts, outputs, returned)


def list_result_names(problem: Problem) -> list[str]:
    """What a table may give of a result: objectives and constraints that take a solve, and what their formulas use."""
    formulas, names = problem.formulas, problem.output_names
    listed = dict.fromkeys([*names, *formulas.list_needed(names), *formulas.list_solver_outputs(names)])
    return [name for name in listed if not formulas.is_known(name)]


def name_end_columns(headings: list[str], found: Mapping[str, int]) -> dict[str, str]:
    """For the headings of a list's two ends: their names in a problem that may call the list otherwise."""
    present = set(headings)
    return {
        heading: end
        for name, column in found.items()
        if has_only_ends(headings[column], present)
        for heading, end in zip(name_ends(headings[column]), name_ends(name), strict=True)
    }


def _list_case_columns(problem: Problem) -> dict[str, list[str]]:
    """For each output that stands for the list over the cases: the names of its elements."""
    cases = problem.case_names
    bare = [name for name in problem.solver_outputs if cases and not split_name(name, cases)[0]]
    return {name: [f"{case}.{name}" for case in cases] for name in bare}


def _choose_outputs(problem: Problem, found: set[str], whole: set[str]) -> list[str]:
    """Where a formula's sources are not all at hand, or may be lists, its own value stands in for them.

    `whole` are the lists and curves that come with the table. They need no column.
    """
    sources: dict[str, list[str]] = {name: [] for name in (*problem.formulas.given, *(whole - found))}
    sources |= {o.name: [] for o in problem.objectives if o.curve_names and whole.issuperset(o.curve_names)}
    by_case = {name: each for name, each in _list_case_columns(problem).items() if (found | whole).issuperset(each)}
    sources |= {name: [each for each in listed if each in found] for name, listed in by_case.items()}
    numbers = {*problem.solver_outputs, *found}.difference(whole, by_case)

    def gather(used: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(source for name in used for source in sources.get(name, [name])))

    for name, formula in problem.formulas.by_name.items():
        sources[name] = gather(formula.names)
        if lacks_a_list(problem, name, numbers) or (name in found and not found.issuperset(sources[name])):
            sources[name] = [name]
    return gather(problem.output_names)


def parse_choices(pairs: Iterable[str]) -> dict[str, str]:
    """NAME=HEADING, as the command line and the API take `chosen`."""
    chosen = {}
    for pair in pairs:
        name, equals, chosen[name] = pair.partition("=")
        if not equals:
            raise InputError(f"column {pair}: write NAME=HEADING")
    return chosen


def _recognize_source(headings: list[str]) -> TableSource:
    folded = [fold(heading) for heading in headings]
    if set(EXPORT_COLUMNS) - {"id", "generation", "seconds"} <= set(folded):  # `to_dataframe` has none of these
        return TableSource.OURS
    if folded[0].lstrip("%") == "evalid":
        return TableSource.DAKOTA
    if "state" in folded and any(heading.startswith("param") for heading in folded):
        return TableSource.OPTUNA
    return TableSource.SPREADSHEET


def _loosen(heading: str) -> str:
    return fold(split_unit(strip_prefix(heading))[0])


def _find_chosen(headings: list[str], chosen: Mapping[str, str]) -> tuple[dict[str, int], dict[str, str]]:
    """A heading may be given without its unit, and Workbench's 'P1 - span [mm]' as P1."""
    found: dict[str, int] = {}
    doubts: dict[str, str] = {}
    for name, given in chosen.items():
        columns = [column for column, heading in enumerate(headings) if heading == given] or [
            column
            for column, heading in enumerate(headings)
            if fold(given) in (fold(heading), _loosen(heading), fold(heading.partition(" - ")[0]))
        ]
        if len(columns) == 1:
            found[name] = columns[0]
        else:
            cause = "is there twice" if columns else f"is not there; {suggestion(given, headings)}"
            doubts[name] = f"column '{given}' {cause}"
    return found, doubts


def _match_names(headings: list[str], names: list[str], found: dict[str, int], doubts: dict[str, str]) -> None:
    """Adds to `found` and `doubts`. The strictest spelling comes first, so that `T` and `t` keep their own columns."""
    # Optuna's own columns are called `number` and `duration`, and so may a parameter be.
    prefixed = _recognize_source(headings) is TableSource.OPTUNA
    spellings: list[Callable[[str], str]] = [str, fold, lambda text: fold(split_unit(text)[0])]
    for spell in spellings:
        columns, rivals, taken = defaultdict(list), defaultdict(list), set(found.values())
        for column, heading in enumerate(headings):
            if column not in taken and (
                not prefixed or strip_prefix(heading) != heading or not _is_optunas_own(heading)
            ):
                columns[spell(strip_prefix(heading) if prefixed or spell is not str else heading)].append(column)
        for name in names:
            if name not in found and name not in doubts:
                rivals[spell(name)].append(name)
        for key in rivals.keys() & columns.keys():
            if len(rivals[key]) == len(columns[key]) == 1:
                found[rivals[key][0]] = columns[key][0]
            else:
                candidates = " or ".join(f"'{headings[column]}'" for column in columns[key])
                doubts |= {name: f"cannot tell whether {name} is column {candidates}" for name in rivals[key]}


def _is_optunas_own(heading: str) -> bool:
    return fold(heading) in ("number", "state", "duration", "datetimestart", "datetimecomplete")


def _unnamed_objectives(headings: list[str], problem: Problem, taken: set[int]) -> dict[str, int]:
    """Optuna numbers the objectives that a study did not name; they are taken in the problem's order."""
    columns = [
        column
        for column, heading in enumerate(headings)
        if column not in taken and re.fullmatch(r"value|(values|objective)\d+", fold(heading))
    ]
    columns.sort(key=lambda column: headings[column])
    if len(columns) != len(problem.objectives):
        return {}
    return {objective.name: column for objective, column in zip(problem.objectives, columns, strict=True)}


def _check_groups(table: DataTable, found: dict[str, int], variables: list[str]) -> dict[str, str]:
    """A doubt for each name whose heading is merged over several columns, such as a `min` and a `max`."""
    headings, below, doubts = table.header or [], table.units or [], {}
    if not below and {row[found[name]] for row in table.rows[:1] for name in variables if name in found} == {""}:
        below = [cell if is_number(cell) else "" for cell in table.rows[0]]  # no design, so such as 7 and 28 days
    for name, column in found.items():
        parts = [part for part in below[column : column + 2] if not is_missing(part)]
        if len(parts) == 2 and not headings[column + 1] and not _starts_with_unit(*parts):
            doubts[name] = f"'{headings[column]}' heads both '{parts[0]}' and '{parts[1]}'; give each its own heading"
    return doubts


def _starts_with_unit(first: str, second: str) -> bool:
    """An angle such as 0° is none, and N before a word such as `mean` is a count."""
    return not first[0].isdigit() and bool(find_quantity(second if fold(first) == "n" else first))


def _check_units(table: DataTable, problem: Problem, found: dict[str, int]) -> dict[str, str]:
    """A doubt for each name whose column states another unit, in its heading or under it."""
    declared, doubts = problem.units, {}
    for name, column in found.items():
        heading, ours = (table.header or [])[column], declared.get(name) or split_unit(name)[1]
        stated = ["" if heading == name else find_unit(heading, ours), table.units[column] if table.units else ""]
        for theirs in stated:
            if units_differ(theirs, ours):
                doubts[name] = f"column '{heading}' is not in {ours}, the unit of {name}, but in {theirs}; convert it"
    return doubts


def _describe_absence(problem: Problem, name: str, spare: list[str]) -> str:
    close = difflib.get_close_matches(name, spare, n=1)
    cause = f"has no column for {name}" + (f" (is it '{close[0]}'?)" if close else "")
    if name in problem.formulas.by_name:
        cause += ", which is computed from a list; a table cannot hold one, but a JSON export does"
    return cause
