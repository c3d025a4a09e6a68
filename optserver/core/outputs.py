"""An entry of `[[outputs]]`: a formula, or the place where a value stands in what the solver wrote."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, StrictInt, model_validator

from optserver.core.errors import InputError, Mistake
from optserver.core.formulas import FormulaText
from optserver.core.paths import InnerPath
from optserver.core.schema import Table, quote, suggestion
from optserver.core.variables import Name, Number, Text, Whole
from optserver_worker.reading.patterns import compile_pattern
from optserver_worker.reading.rule import LONGEST_LIST, Column, ReadingRule, Take

if TYPE_CHECKING:
    from optserver.core.problem import Problem

MOST_OUTPUTS = 1_000
MOST_COLUMNS = 16_384
MOST_ROWS = 10**12
NO_PLACE = "say where the value stands, by after, pattern, column or x and y, or give a formula"


def _check_pattern(pattern: str) -> str:
    if compile_pattern(pattern).search(b""):
        raise ValueError("matches an empty text, and so anywhere")
    return pattern


def _check_column(column: Any) -> Any:
    if type(column) is int and 1 <= column <= MOST_COLUMNS:
        return column
    if isinstance(column, str) and 0 < len(column.strip()) <= 200 and column.isprintable():
        return column.strip()
    raise ValueError(f"should be a heading, or a column's number from 1, not {quote(column)}")


def _check_take(take: Any) -> Any:
    if isinstance(take, str) and take.lower() not in get_args(Take):
        raise ValueError(f"{quote(take)} is unknown; {suggestion(take, get_args(Take))}")
    if not isinstance(take, str) and (type(take) is not int or not take or not -LONGEST_LIST <= take <= MOST_ROWS):
        raise ValueError(f"should be one of {', '.join(get_args(Take))}, or a row's number from 1, not {quote(take)}")
    return take.lower() if isinstance(take, str) else take


def _name_columns(where: Any) -> Any:
    if not isinstance(where, Mapping):
        return where
    keys = (int(key) if isinstance(key, str) and key.isascii() and key.isdigit() else key for key in where)
    return {str(_check_column(key)): value for key, value in zip(keys, where.values(), strict=True)}


PatternText = Annotated[str, Field(pattern=r"^[^\x00]+$", max_length=1000), AfterValidator(_check_pattern)]
ColumnKey = Annotated[Column, BeforeValidator(_check_column)]


class DeclaredOutput(Table):
    name: Name
    unit: Text = ""
    formula: FormulaText | None = None
    file: InnerPath | None = None
    after: Annotated[Text, Field(pattern=r"\S")] | None = None
    pattern: PatternText | None = None
    occurrence: Whole | None = Field(None, ge=-MOST_ROWS, le=MOST_ROWS)
    skip: Whole = Field(0, ge=0, le=1000)
    column: ColumnKey | None = None
    x: ColumnKey | None = None
    y: ColumnKey | None = None
    where: Annotated[dict[str, StrictInt | Text | Number], BeforeValidator(_name_columns)] = {}
    tail: Whole | None = Field(None, ge=1, le=LONGEST_LIST)
    take: Annotated[Take | int, BeforeValidator(_check_take)] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        kind, allowed = self._list_allowed_keys()
        if extra := next((key for key in self.rule_keys if key not in allowed), None):
            raise InputError(f"does not go with {kind}", (extra,))
        if self.y is None and self.x is not None:
            raise InputError("a curve needs y as well as x", ("y",))
        if self.occurrence == 0:
            raise InputError("counts from 1, or backwards from -1", ("occurrence",))
        if self.occurrence and not (self.after or self.pattern):
            raise InputError("counts the occurrences of after, which is not given", ("occurrence",))
        if self.pattern and (groups := compile_pattern(self.pattern).groups) != 1:
            raise InputError(f"needs one group in round brackets, around the number, and has {groups}", ("pattern",))
        return self

    def _list_allowed_keys(self) -> tuple[str, set[str]]:
        of_table = {"file", "after", "occurrence", "where", "tail"}
        if self.formula:
            return "a formula", set()
        if self.column is not None:
            return "column", {*of_table, "column", "take"}
        if self.x is not None or self.y is not None:
            return "a curve's x and y", {*of_table, "x", "y"}
        if not self.after and not self.pattern and not self.is_measured:
            raise InputError(NO_PLACE)
        place = {"file", "pattern"} if self.pattern else {"file", "after", "skip"}
        if self.take is not None:
            return "take, which goes over every occurrence", {*place, "take", "tail"}
        return "pattern" if self.pattern else "after, unless there is a column", {*place, "after", "occurrence"}

    @property
    def is_measured(self) -> bool:
        """Whether it has only a name and a unit, as what people measure in a manual run has."""
        return self.to_dict().keys() <= {"name", "unit"}

    @property
    def rule_keys(self) -> dict[str, Any]:
        """Those that say where the value stands."""
        return {key: value for key, value in self.to_dict().items() if key not in ("name", "unit", "formula")}

    @property
    def rule(self) -> ReadingRule | None:
        """What a worker needs to read it. None for a formula, and for what people measure."""
        return None if self.formula or self.is_measured else ReadingRule.model_validate(self, from_attributes=True)


def find_output_mistakes(problem: "Problem") -> Iterator[Mistake]:
    """Where a rule does not fit the rest of the problem."""
    computed = {name for _, name, _ in problem.list_formulas()}
    objectives = {objective.name: objective for objective in problem.objectives}
    constrained = {constraint.name for constraint in problem.constraints}
    for index, output in enumerate(problem.outputs):
        if output.formula or (output.is_measured and problem.is_manual):
            continue
        objective = objectives.get(output.name)
        if output.is_measured:
            yield Mistake(NO_PLACE, ("outputs", index))
        elif problem.is_manual:
            yield Mistake("a manual run has no text to read it from; give only its name and unit", ("outputs", index))
        elif problem.solver and not problem.solver.runs_code:
            yield Mistake("a builtin writes no text to read it from", ("outputs", index))
        elif problem.solver and output.file in problem.solver.templates:
            yield Mistake(
                "is a template, but a file that outputs are read from is never copied in", ("outputs", index, "file")
            )
        elif output.name in computed:
            yield Mistake("an objective or a constraint computes it by a formula", ("outputs", index, "name"))
        elif objective and not objective.curve_names and (output.y is not None or output.take == "all"):
            yield Mistake("an objective must be one number, but this is many", ("outputs", index, "name"))
        elif output.name in constrained and output.y is not None:
            yield Mistake('a constraint cannot be a curve; read a column with take = "all"', ("outputs", index, "name"))
