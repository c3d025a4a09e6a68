"""Target curves: one column of values, stations and values, or XFOIL's table of x, y and Cp."""

import numpy as np

from optserver.core import limits
from optserver.core.curves import Curve
from optserver.core.errors import InputError
from optserver.formats.cells import fold, split_unit
from optserver.formats.table import Table, read_table

STATION_NAMES = ("x", "x/c")
HEIGHT_NAMES = ("y", "y/c")
LOOP_GAP = 0.1  # of the chord: how far from the tail a loop may start or end
PRESSURE_NAMES = ("cp", "pressurecoefficient")


def read_curve(content: bytes) -> Curve:
    table = read_table(content, max_rows=limits.CURVE_POINTS)
    if not table.rows:
        raise InputError("holds no numbers")
    x, y = _columns(table)
    order = slice(None, None, -1 if x is not None and _runs_clockwise(table, x, y) else 1)
    stations = None if x is None else table.finite_numbers(x)[order].tolist()
    return Curve.from_dict({"x": stations, "y": table.finite_numbers(y)[order].tolist()})


def _runs_clockwise(table: Table, stations: int, values: int) -> bool:
    """Whether an airfoil's table of x, y and Cp goes along the lower side first, against Selig's order."""
    heights = [k for k, name in enumerate(_names(table)) if name in HEIGHT_NAMES and k != values]
    x = table.finite_numbers(stations)
    if len(heights) != 1 or min(x[0], x[-1]) < x.max() - LOOP_GAP * np.ptp(x):
        return False
    y = table.finite_numbers(heights[0])
    return bool(np.sum(x * np.roll(y, -1) - np.roll(x, -1) * y) < 0)  # twice the signed area


def _names(table: Table) -> list[str]:
    return [fold(split_unit(heading)[0]) for heading in table.header or ()]


def _columns(table: Table) -> tuple[int | None, int]:
    """Which columns hold the stations, if any, and the values."""
    names = _names(table)
    columns = [k for k in range(table.width) if not (table.width > 1 and names and _is_row_count(table, k))]
    x = next((k for k, name in enumerate(names) if name in STATION_NAMES), None)
    pressures = [k for k, name in enumerate(names) if name in PRESSURE_NAMES]
    if x is not None and len(pressures) == 1:
        return x, pressures[0]
    if any(name.lstrip("-−") in PRESSURE_NAMES for name in names) and not pressures:
        raise InputError("has -Cp, not Cp; change the sign of its values, or rename it if the solver returns -Cp too")
    if columns == [x]:
        raise InputError("has a column of x but none of values")
    if len(columns) == 1:
        return None, columns[0]
    if len(columns) == 2:
        swapped = x == columns[1] or pressures == columns[:1]
        return (columns[1], columns[0]) if swapped else (columns[0], columns[1])
    found = f" ({', '.join(table.header[:8])})" if table.header else ""
    raise InputError(f"has {table.width} columns{found}; keep the values, or x and the values, or name them x and Cp")


def _is_row_count(table: Table, column: int) -> bool:
    """The unnamed first column that pandas and R add."""
    if column or not table.header or table.header[0]:
        return False
    return bool((np.diff(table.numbers(0, text_is_missing=True)) == 1).all())
