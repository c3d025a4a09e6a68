"""Which column of a table of earlier results holds each of a problem's variables and outputs."""

import difflib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum

from optserver.core.errors import InputError
from optserver.core.problem import EXPORT_COLUMNS, Problem
from optserver.core.schema import suggestion
from optserver.formats.cells import fold, split_unit
from optserver.formats.table import Table, read_table

_OPTUNA_PREFIX = re.compile(r"^(params_|values?_|user_attrs_|Param |UserAttribute )", re.IGNORECASE)
_NO_UNIT = ("", "-", "1")


class Source(StrEnum):
    OURS = "an export of optserver"
    DAKOTA = "Dakota's table"
    OPTUNA = "Optuna's trials"
    SPREADSHEET = "a spreadsheet"


@dataclass(frozen=True)
class Columns:
    table: Table
    source: Source
    headings: list[str]
    found: dict[str, int]
    """The column of each variable and output that has one."""
    doubts: dict[str, str]
    """For each name that needs a column and has none: why."""

    @property
    def unused(self) -> list[int]:
        taken = set(self.found.values())
        return [column for column in range(len(self.headings)) if column not in taken]

    def extra(self, *names: str) -> int | None:
        """An unused column with one of these headings, such as the status."""
        return next((column for column in self.unused if fold(self.headings[column]) in names), None)


def find_columns(content: bytes, problem: Problem, chosen: Mapping[str, str] | None = None) -> Columns:
    """Matches by name, never by place. `chosen` gives the heading for names that the table spells otherwise."""
    chosen = chosen or {}
    names = [variable.name for variable in problem.variables] + problem.output_names
    expected = {_loose(name) for name in (*names, *chosen.values(), "status", "state")}
    table = read_table(content, knows=lambda cell: _loose(cell) in expected)
    if table.header is None:
        raise InputError(f"has no header; add a first row that names the columns: {', '.join(names[:12])}")
    source = _source(table.header)
    found, doubts = _match(table.header, names, chosen)
    if source is Source.OPTUNA:
        found = _unnamed_objectives(table.header, problem, set(found.values())) | found
    units = {c.name: c.unit for c in problem.constraints} | {o.name: o.unit for o in problem.objectives if o.unit}
    for name, unit in (units | {v.name: v.unit for v in problem.variables}).items():
        if name in found and name not in chosen:
            heading, unit = table.header[found[name]], unit or split_unit(name)[1]
            in_heading = split_unit(heading)[1] if heading != name else ""
            if _units_differ(in_heading or (table.units[found[name]] if table.units else ""), unit):
                doubts[name] = f"column '{heading}' is not in {unit}, the unit of {name}"
                del found[name]
    fixed = {variable.name for variable in problem.variables if variable.bounds[0] == variable.bounds[1]}
    spare = [heading for column, heading in enumerate(table.header) if column not in found.values()]
    missing = [name for name in names if name not in found and (name in doubts or name not in fixed)]
    return Columns(
        table, source, table.header, found, {name: doubts.get(name) or _absent(name, spare) for name in missing}
    )


def parse_choices(pairs: Iterable[str]) -> dict[str, str]:
    """NAME=HEADING, as the command line and the API take `chosen`."""
    chosen = {}
    for pair in pairs:
        name, equals, chosen[name] = pair.partition("=")
        if not equals:
            raise InputError(f"column {pair}: write NAME=HEADING")
    return chosen


def _source(headings: list[str]) -> Source:
    folded = [fold(heading) for heading in headings]
    if set(EXPORT_COLUMNS) <= set(folded):
        return Source.OURS
    if folded[0].lstrip("%") == "evalid":
        return Source.DAKOTA
    if "state" in folded and any(heading.startswith("param") for heading in folded):
        return Source.OPTUNA
    return Source.SPREADSHEET


def _bare(heading: str) -> str:
    return _OPTUNA_PREFIX.sub("", heading)


def _loose(heading: str) -> str:
    return fold(split_unit(_bare(heading))[0])


def _match(headings: list[str], names: list[str], chosen: Mapping[str, str]) -> tuple[dict[str, int], dict[str, str]]:
    """The strictest spelling first, so that `T` and `t` each keep their own column."""
    found: dict[str, int] = {}
    doubts: dict[str, str] = {}
    for name, heading in chosen.items():
        if name not in names:
            raise InputError(f"the problem has no variable or output '{name}'; {suggestion(name, names)}")
        if headings.count(heading) != 1:
            cause = "is there twice" if heading in headings else f"is not there; {suggestion(heading, headings)}"
            raise InputError(f"column '{heading}' {cause}")
        found[name] = headings.index(heading)
    # Optuna's own columns are called `number` and `duration`, and so may a parameter be.
    prefixed = _source(headings) is Source.OPTUNA
    spellings: list[Callable[[str], str]] = [str, fold, lambda text: fold(split_unit(text)[0])]
    for spell in spellings:
        columns, rivals, taken = defaultdict(list), defaultdict(list), set(found.values())
        for column, heading in enumerate(headings):
            if column not in taken and (not prefixed or _bare(heading) != heading or not _is_optunas_own(heading)):
                columns[spell(_bare(heading) if prefixed or spell is not str else heading)].append(column)
        for name in names:
            if name not in found and name not in doubts:
                rivals[spell(name)].append(name)
        for key in rivals.keys() & columns.keys():
            if len(rivals[key]) == len(columns[key]) == 1:
                found[rivals[key][0]] = columns[key][0]
            else:
                candidates = " or ".join(f"'{headings[column]}'" for column in columns[key])
                doubts |= {name: f"cannot tell whether {name} is column {candidates}" for name in rivals[key]}
    return found, doubts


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


def _units_differ(theirs: str, ours: str) -> bool:
    if {theirs[:1], ours[:1]} == {"m", "M"} and theirs[1:] == ours[1:] and ours[1:2].isupper():  # as mW and MW
        return True
    same = {"°": "deg", "degrees": "deg"}
    return (
        theirs not in _NO_UNIT and ours not in _NO_UNIT and fold(same.get(theirs, theirs)) != fold(same.get(ours, ours))
    )


def _absent(name: str, spare: list[str]) -> str:
    close = difflib.get_close_matches(name, spare[:50], n=1)
    return f"has no column for {name}" + (f" (is it '{close[0]}'?)" if close else "")
