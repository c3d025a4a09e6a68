"""Columns of results that hold true and false, which count as 1 and 0 where they do for a solver."""

from collections.abc import Mapping
from dataclasses import replace

from optserver.core.cases import split_name
from optserver.core.problem import Problem
from optserver.formats.cells import parse_flag, parse_number
from optserver.formats.data_table import DataTable


def number_truth_values(table: DataTable, problem: Problem, outputs: Mapping[str, int]) -> DataTable:
    """With 1 and 0 for the words in these outputs' columns. Among other numbers, a false is a missing result."""
    for name, column in outputs.items():
        cells = set(table.cells(column)) if _takes_truth_values(problem, name) else set()
        flags = {cell: parse_flag(cell) for cell in cells if len(cell) > 1 and cell.isalpha()}
        digits = {cell: str(int(flag)) for cell, flag in flags.items() if flag is not None}
        if digits and all(parse_number(cell) in (None, 0, 1) for cell in cells):
            rows = [[*row[:column], digits.get(row[column], row[column]), *row[column + 1 :]] for row in table.rows]
            table = replace(table, rows=rows)
    return table


def _takes_truth_values(problem: Problem, name: str) -> bool:
    """A formula may also compare an output with the text 'yes'."""
    names = {name, split_name(name, problem.case_names)[1]}
    return (
        not any(objective.name in names for objective in problem.objectives)
        and all(constraint.tells_truth_values for constraint in problem.constraints if constraint.name in names)
        and all(names.intersection(each.names) <= each.numeric_names for each in problem.formulas.by_name.values())
    )
