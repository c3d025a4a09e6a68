"""Airfoil coordinates: Selig and Lednicer files in, Selig files out."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby, islice, pairwise, takewhile
from pathlib import Path

import numpy as np

from optserver.core import limits
from optserver.core.arrays import Floats
from optserver.core.contours import runs_clockwise
from optserver.core.curves import Curve
from optserver.core.errors import InputError, naming
from optserver.core.sections import NACA_CODE, naca, sides
from optserver.formats.cells import is_number, parse_number
from optserver.formats.curve_file import find_role
from optserver.formats.grid import read_grids
from optserver.formats.rows import Row

OTHER_ROWS = 1000  # titles, comments and notes that a file may hold beside its points
NEXT_ELEMENT = 999.0  # XFOIL's mark between the elements of a wing with flaps
_COMMENT = re.compile(r"!|#(?![A-Z/0]+[!?]?$)")  # but not a spreadsheet's #DIV/0! or #N/A
BLUNTER = 4  # a round nose is more times as thick as a sharp tail; the ends of a double wedge differ less
NAME_LENGTH = 48  # what XFOIL keeps


@dataclass(frozen=True)
class AirfoilSection:
    name: str
    points: Floats  # (n, 2) in Selig order: from the trailing edge over the top to the nose, and back underneath


def load_section(source: str) -> AirfoilSection:
    """From the path of a coordinate file, or from a NACA code."""
    path = Path(source)
    if not path.is_file() and (code := NACA_CODE.fullmatch(source.strip())):
        return AirfoilSection(f"NACA {code[1]}", naca(source))
    try:
        with naming(source), path.open("rb") as file:
            section = read_airfoil(file.read(limits.TABLE_BYTES + 1))
    except FileNotFoundError:
        raise InputError(f"'{source}' is neither a file nor a NACA code of four or five digits") from None
    except OSError as error:
        raise InputError(f"{source}: cannot be read: {error.strerror}") from None
    return AirfoilSection(section.name or path.stem, section.points)


def read_airfoil(content: bytes) -> AirfoilSection:
    """A Selig or Lednicer file of any chord, in either direction of travel."""
    most = limits.CURVE_POINTS + OTHER_ROWS
    sheets = [_named_columns(list(map(_strip_remarks, islice(grid.rows, most)))) for grid in read_grids(content)]
    sheets = [rows for rows in sheets if any(map(_is_point, rows))]
    if len(sheets) != 1:
        raise InputError("has points on several sheets; keep one" if sheets else "holds no rows of x and y")
    rows = sheets[0]
    if len(rows) == most or sum(map(_is_point, rows)) > limits.CURVE_POINTS:
        raise InputError(f"is past the limit of {limits.CURVE_POINTS:,} points")
    plain = [row for row in rows if not _COMMENT.match(row.cells[0])]
    above, body = _split_off_titles(plain)
    titles = [row for row in above if "x" not in map(find_role, row.cells) and "!" not in row.cells]
    name = " ".join(filter(None, titles[0].cells)).removeprefix("Name ") if titles else ""
    try:
        return AirfoilSection(name, _read_loop(body))
    except InputError:
        if len(loops := _find_loops(rows)) > 1:
            raise InputError(f"holds {len(loops)} airfoils; keep one in the file") from None
        if not loops:
            raise
    return AirfoilSection(name, loops[0])


def _read_loop(body: list[Row]) -> Floats:
    points = _as_loop(_coordinates(body), body[0].line)
    upper, lower = sides(points)  # refuses what is no airfoil
    if np.ptp(points[:, 1]) > np.ptp(points[:, 0]):
        raise InputError("is higher than it is long; put the coordinate along the chord first")
    ends = np.array([0.01, 0.99])
    at_nose, at_tail = upper(ends) - lower(ends)
    if at_tail > BLUNTER * abs(at_nose):
        raise InputError("has its round nose on the right; x must rise from the nose to the trailing edge")
    return points


def _find_loops(rows: list[Row]) -> list[Floats]:
    """The airfoils among the blocks of points between lines of text. Others may be a camber line or a reference."""
    loops = []
    for is_block, block in groupby(rows, _is_point):
        if is_block:
            with suppress(InputError):
                loops.append(_read_loop(list(block)))
    return loops


def _strip_remarks(row: Row) -> Row:
    """Without a comment after a point. NACA's tables put the tail's height in brackets, and dots for none."""
    cells = list(takewhile(lambda cell: not _COMMENT.match(cell), row.cells))
    if len(cells) == 2 and parse_number(cells[0]) in (1, 100):
        cells[1] = cells[1].strip("()")
    if len(cells) == 2 and is_number(cells[0]) and set(cells[1]) == {"."}:
        return Row(row.line, ["#"])
    return Row(row.line, cells) if _is_point(Row(row.line, cells)) else row


def _named_columns(rows: list[Row]) -> list[Row]:
    """Below a header that names just x and y of the three axes, only those two columns."""
    for k, (header, first) in enumerate(pairwise(rows)):
        axes = [find_role(cell) for cell in header.cells]
        if {"x", "y", "z"} & set(axes) == {"x", "y"} and len(first.cells) >= len(axes):
            columns = axes.index("x"), axes.index("y")
            below = [Row(line, [cells[c] for c in columns if c < len(cells)] or cells) for line, cells in rows[k + 1 :]]
            return rows[: k + 1] + below
    return rows


def _is_point(row: Row) -> bool:
    cells = [cell for cell in row.cells if cell]
    return len(cells) > 1 and all(map(is_number, cells))


def _split_off_titles(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """The rows above the first point, and the points. Notes below them and labels between them are dropped."""
    found = [k for k, row in enumerate(rows) if _is_point(row)]
    if len(found) < 2:
        raise InputError("an airfoil needs at least 5 different points")
    if len(rows[found[0]].cells) in (4, 5) and len(rows[found[1]].cells) == 2:  # XFOIL's optional line of a domain
        del found[0]
    # A damaged first or last point must not pass for a title or a note.
    for k, row in enumerate(rows):
        numbers = [number for number in map(parse_number, row.cells) if number is not None]
        between = found[0] < k < found[-1] and numbers
        beside = 0 < k in (found[0] - 1, found[-1] + 1) and len(row.cells) <= 2 and any(abs(n) <= 1 for n in numbers)
        if (between or beside) and not _is_point(row):
            raise InputError(f"line {row.line}: expected two numbers, found '{' '.join(row.cells)[:60]}'")
    return rows[: found[0]], [rows[k] for k in found]


def _coordinates(body: list[Row]) -> Floats:
    """(n, 2). Of more columns, those that are constant (the third axis of a CAD export) or count rows are left out."""
    numbers = [[parse_number(cell) or 0.0 for cell in row.cells if cell] for row in body]
    for row, values in zip(body, numbers, strict=True):
        if len(values) != len(numbers[0]):
            raise InputError(f"line {row.line}: has {len(values)} numbers, and line {body[0].line} {len(numbers[0])}")
        if not all(map(math.isfinite, values)):
            raise InputError(f"line {row.line}: a coordinate is not finite")
        if values == [NEXT_ELEMENT, NEXT_ELEMENT]:
            raise InputError(f"line {row.line}: a second element starts here; keep one airfoil in the file")
    table = np.array(numbers)
    steps = np.diff(table, axis=0)
    columns = [k for k, step in enumerate(steps.T) if len(steps.T) == 2 or (step.any() and (step != 1).any())]
    table = table[:, columns]
    if len(columns) in (3, 4) and (np.diff(table[:, 0]) > 0).all() and (table[:, 1] >= table[:, -1]).all():
        return np.vstack([table[:, :2], table[:, [2 * (len(columns) == 4), -1]]])  # the two sides stand side by side
    if len(columns) != 2:
        raise InputError(f"has {len(numbers[0])} columns; keep only x and y")
    return table


def _as_loop(points: Floats, first_line: int) -> Floats:
    """Joins two sides that are listed one after the other, as Lednicer's are, and puts the upper side first."""
    counts, rest = points[0], points[1:]
    if (counts > 1).all() and (counts % 1 == 0).all() and len(rest) and counts[1] > rest[:, 1].max():
        if counts.sum() != len(rest):
            raise InputError(f"line {first_line} announces {counts[0]:g} + {counts[1]:g} points; {len(rest)} follow")
        points = rest
    x = points[:, 0]
    starts_ahead, ends_ahead = x[[0, -1]] - x.min() < np.ptp(x) / 2
    if starts_ahead or ends_ahead:
        # x jumps back between two sides that run the same way, and turns at the tail between two that do not.
        second = int(x.argmax() if starts_ahead and ends_ahead else np.abs(np.diff(x)).argmax()) + 1
        one, other = (
            side if len(side) and side[0, 0] < side[-1, 0] else side[::-1] for side in np.split(points, [second])
        )
        points = np.vstack([one[::-1], other[int(np.array_equal(other[:1], one[:1])) :]])
    return _upper_side_first(points)


def _upper_side_first(points: Floats) -> Floats:
    return points[::-1] if runs_clockwise(points) else points


def is_airfoil(shape: Curve) -> bool:
    """Whether a curve is a loop that starts and ends at a trailing edge."""
    try:
        return shape.x is not None and bool(sides(np.column_stack([shape.x, shape.y])))
    except InputError:
        return False


def write_selig(name: str, shape: Curve) -> str:
    """`shape` is a curve for which `is_airfoil` holds."""
    title = " ".join("".join(letter if letter.isprintable() else " " for letter in name).split())
    # XFOIL takes a first line that starts with numbers for a point, and one that starts with # for a comment.
    if not title[:1].isalpha():
        title = f"Airfoil {title}".strip()
    points = _upper_side_first(np.column_stack([shape.x or (), shape.y]))
    return title[:NAME_LENGTH] + "\n" + "".join(f"{x:10.7f} {y:10.7f}\n" for x, y in points)


def write_pressure(cp: Curve, alpha: float | None = None) -> str:
    """A pressure curve as a target file, which states the angle of attack if that is given."""
    angle = "" if alpha is None else f" (alpha = {alpha:.10g})"
    return f"x,cp{angle}\n" + "".join(f"{x!r},{y!r}\n" for x, y in zip(cp.x or (), cp.y, strict=True))
