"""Target curves: values, stations and values, a table of several curves, or the pressures around an airfoil."""

import re
from collections.abc import Collection

import numpy as np

from optserver.core import limits
from optserver.core.contours import order_around
from optserver.core.curves import Curve
from optserver.core.errors import InputError
from optserver.formats.cells import fold, parse_number, split_unit
from optserver.formats.data_table import DataTable
from optserver.formats.table import read_table
from optserver.formats.table_notes import count_summaries
from optserver.formats.text import decode

_CP = r"(cp|pressurecoeff?(icient)?|coefpressure|coefficientofpressure)"
_ROLES = {
    **{axis: rf"{axis}(/c|coord(inate)?)?|points:?{k}|coordinates?:?({axis}|{k})" for k, axis in enumerate("xyz")},
    "cp": _CP,
    "-cp": rf"([-−–]|minus|neg(ative)?){_CP}",
    "upper": rf"{_CP},?(u|up|upper|top|suction)|upper{_CP}",
    "lower": rf"{_CP},?(l|low?|lower|bot(tom)?|pressure)|lower{_CP}",
}
_UNNAMED = ("", "unnamed:0")  # pandas heads its index so once it has read its own file
_SECOND_X = re.compile(r"x([(\[].*[)\]])?\.\d+")  # pandas and R number a heading that stands twice
_SCATTER = re.compile(r".*(std|sigma|uncertainty|dev(iation)?)|sd")
_SIDE = re.compile(r"upper|lower")
_ANGLE = re.compile(r"\bal(?:ph|f)a\s*=\s*([-+]?\d+(?:[.,]\d+)?)", re.IGNORECASE)


def read_curve(content: bytes, name: str = "", curve_names: Collection[str] = ()) -> Curve:
    """`name` picks a column of a table with several curves. `curve_names` are all that the problem fits."""
    table = read_table(content, limits.CURVE_POINTS, knows=lambda cell: bool(find_role(cell)))
    if not table.rows:
        raise InputError("holds no numbers")
    if count := count_summaries(table.rows):
        raise InputError(f"{table.place(-count, 0)}: this row seems to sum up the others; delete it, or its label")
    if not table.header and table.rows[0] == ["0", "1"] and table.cells(0)[:2] == ["0", "0"]:
        raise InputError("its first row could be a point, or number the columns; name the columns in a header")
    headings = [fold(split_unit(heading)[0]) for heading in table.header or ()]
    own = headings.index(fold(name)) if name and headings.count(fold(name)) == 1 else None
    curves = [column for column, heading in enumerate(headings) if heading in map(fold, [name, *curve_names])]
    roles = [find_role(heading) for heading in table.header or ()]
    # A curve may be called x, as a displacement is. To the others, it can be the stations only in the first column.
    roles = ["" if role == "x" and k in curves and (k == own or k > 0) else role for k, role in enumerate(roles)]
    if "-cp" in roles and "cp" not in roles:
        raise InputError("has -Cp, not Cp; change the sign of its values, or rename it if the solver returns -Cp too")
    named = {role: column for column, role in enumerate(roles) if roles.count(role) == 1}
    if own is not None and "cp" in named:
        if headings[own] == "pressure":
            raise InputError(f"has both {name} and Cp; keep only the column that the solver returns")
        named["cp"] = own
    if {"x", "cp"} <= named.keys() and named.keys() & {"y", "z"}:
        return _read_pressures(table, named)
    if own is None and {"x", "upper", "lower"} <= named.keys():
        return _join_sides(table, named)
    is_pressure = {"x", "cp"} <= named.keys() and roles[named["cp"]] == "cp"
    starts_with_time = headings[:1] in (["t"], ["time"]) and 0 not in curves
    if starts_with_time and "x" in named and not is_pressure and _is_sorted(table, 0):
        raise InputError(
            f"does not show whether {name or 'the curve'} stands over time or over x; "
            "keep only the stations, under x, and the values, under the curve's name"
        )
    if own is not None and not is_pressure:
        others = [column for column in range(table.width) if column not in curves]
        if curve := _read_by_name(table, headings, named.get("x"), own, others):
            return curve
    stations, values = (named["x"], named["cp"]) if {"x", "cp"} <= named.keys() else _choose_by_place(table, roles)
    x = None if stations is None else table.finite_numbers(stations).tolist()
    curve = Curve.from_dict({"x": x, "y": table.finite_numbers(values).tolist()})
    return curve.reverse() if _ends_on_upper_side(content, table) else curve


def _ends_on_upper_side(content: bytes, table: DataTable) -> bool:
    """Whether the file names the lower side, and then the upper in a caption between its rows or in a column."""
    lines = [" ".join(row) for row in table.rows] if table.sheet else decode(content).splitlines()[: table.lines[-1]]
    first_row = 0 if table.sheet else table.lines[0]
    above, among = (_SIDE.findall("\n".join(part).lower()) for part in (lines[:first_row], lines[first_row:]))
    return among[-1:] == ["upper"] and "lower" in above + among


def find_role(heading: str) -> str:
    """What a heading names: 'x', 'y', 'z', 'cp', '-cp', the Cp of the 'upper' or 'lower' side, or ''."""
    name = fold(split_unit(heading)[0])
    return next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, name)), "")


def read_angle(content: bytes) -> float | None:
    """The angle of attack that a table of pressures states above its rows, as ours and XFOIL's do."""
    found = _ANGLE.search(decode(content[:1000]))
    return parse_number(found[1]) if found else None


def _read_pressures(table: DataTable, named: dict[str, int]) -> Curve:
    """With heights, the rows may come in any order."""
    x, cp = table.finite_numbers(named["x"]), table.finite_numbers(named["cp"])
    heights = [table.finite_numbers(named[axis]) for axis in "yz" if axis in named]
    # Of a wing's three axes, the span is the one with the fewest different values.
    y = max(heights, key=lambda height: len(np.unique(height.round(9))))
    order = order_around(np.column_stack([x, y])) if np.ptp(y) else slice(None)
    return Curve.from_dict({"x": x[order].tolist(), "y": cp[order].tolist()})


def _join_sides(table: DataTable, named: dict[str, int]) -> Curve:
    """A column for each side, as one loop. A side may have no tap at some stations."""
    x = table.finite_numbers(named["x"])
    upper, lower = (np.column_stack([x, table.numbers(named[side])])[np.argsort(x)] for side in ("upper", "lower"))
    loop = np.vstack([upper[::-1], lower])
    stations, cp = loop[~np.isnan(loop[:, 1])].T.tolist()
    return Curve.from_dict({"x": stations, "y": cp})


def _read_by_name(
    table: DataTable, headings: list[str], stations: int | None, column: int, others: list[int]
) -> Curve | None:
    """One of several curves, with a gap wherever it was not measured. None if the table holds no such choice.

    `others` are the columns that hold no curve of the problem.
    """
    name = split_unit((table.header or [])[column])[0]
    if stations is not None and any(map(_SECOND_X.fullmatch, headings[:column])):
        raise InputError(f"has a second x, which may hold the stations of {name}; give that curve a table of its own")
    if table.width <= 2 and others:
        if others != [1] or stations is not None:
            return None
        # The values stand first, unless the curve is named after its stations.
        may_be_stations = [_is_sorted(table, k) for k in (0, 1)]
        if may_be_stations == [True, False] and not _SCATTER.fullmatch(headings[1]):
            return None
        stations = 1 if may_be_stations == [False, True] else None
    if stations is None and others:
        # Of two further columns, the first may only count the rows. So may one with no heading.
        stations = int(_has_index(table))
        has_rival = stations and not _counts_rows(table) and headings[1] not in ("t", "time")
        if others != list(range(stations + 1)) or headings[stations] in _UNNAMED or has_rival:
            raise InputError(f"does not show which column holds the stations of {name}; head that column x")
    if stations is None:
        return Curve.from_dict({"x": None, "y": table.finite_numbers(column).tolist()})
    x, y = table.finite_numbers(stations), table.numbers(column)
    measured = ~np.isnan(y)
    if not measured.any():
        raise InputError(f"has no numbers under {name}")
    return Curve.from_dict({"x": x[measured].tolist(), "y": y[measured].tolist()})


def _is_sorted(table: DataTable, column: int) -> bool:
    """A station may be measured several times."""
    steps = np.diff(table.numbers(column))
    return bool((steps >= 0).all() or (steps <= 0).all())


def _has_index(table: DataTable) -> bool:
    """Whether it starts with an unnamed column of whole numbers, as pandas and R write one.

    Under a header of two rows, pandas puts the index's name in a row of its own, which passes for one of units.
    """
    is_named_below = table.units is not None and not any(table.units[1:])
    is_unnamed = table.header is not None and fold(table.header[0]) in _UNNAMED and not is_named_below
    return table.width > 1 and is_unnamed and all(map(str.isdecimal, table.cells(0)))


def _counts_rows(table: DataTable) -> bool:
    """Any other index may hold the stations."""
    index = table.numbers(0)
    return bool(index[0] <= 1 and (np.diff(index) == 1).all())


def _choose_by_place(table: DataTable, roles: list[str]) -> tuple[int | None, int]:
    """Which columns hold the stations, if any, and the values."""
    columns = list(range(_has_index(table), table.width))
    roles = roles or [""] * table.width
    if len(columns) == 1 and roles[columns[0]] == "x":
        raise InputError("has a column of x but none of values")
    if columns == [1] and not _counts_rows(table):
        raise InputError("does not show whether its first column holds stations or row numbers; head it x or delete it")
    if len(columns) == 1:
        return None, columns[0]
    if len(columns) == 2:
        first, second = columns
        return (second, first) if roles[second] == "x" or roles[first] == "cp" else (first, second)
    found = f" ({', '.join(table.header[:8])})" if table.header else ""
    advice = "keep only x and the values, or head them x and the curve's name"
    raise InputError(f"has {table.width} columns{found}; {advice}")
