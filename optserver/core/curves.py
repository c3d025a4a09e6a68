"""Curves that a solver returns, and their difference from a target."""

import itertools
import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from optserver.core import limits
from optserver.core.arrays import Floats
from optserver.core.contours import runs_clockwise
from optserver.core.schema import Table

OVERHANG = 0.02  # the share of a branch's length that a target may reach past: panel centres stop short of the edges
MIRRORED = 5  # how many times nearer its target a curve must come with its sides swapped, to be taken for turned round
_PRESSURE = re.compile(r"(?<![a-z])c_?p(?![a-z])|pressure", re.IGNORECASE)


class Curve(Table):
    """Values `y`, at stations `x` if they are known. Written as a list of numbers or as `{x, y}`."""

    x: tuple[float, ...] | None = None
    y: tuple[float, ...]

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, data: Any) -> Any:
        return {"y": data} if isinstance(data, list | tuple | np.ndarray) else data

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not 0 < len(self.y) <= limits.CURVE_POINTS:
            raise ValueError(f"a curve has 1 to {limits.CURVE_POINTS:,} points, not {len(self.y):,}")
        if self.x is not None and len(self.x) != len(self.y):
            raise ValueError(f"a curve has {len(self.x)} x values but {len(self.y)} y values")
        return self

    def reverse(self) -> Self:
        return self.model_copy(update={"x": self.x and self.x[::-1], "y": self.y[::-1]})


@dataclass(frozen=True)
class CurveLabels:
    """What a chart says of a curve beside its name."""

    x: str = "x"
    unit: str = ""
    is_measured: bool = False
    """Its target is drawn as points, since a line would suggest values that nobody measured."""


def is_airfoil_pressure(name: str, curve: Curve) -> bool:
    """Whether an output is named as a pressure, and runs along two sides."""
    return bool(_PRESSURE.search(name)) and curve.x is not None and len(_branches(np.array(curve.x))) == 2


def put_upper_side_first(pressure: Curve, shape: Any) -> Curve:
    """The pressure, turned round if `shape`, which the solver may return with it, is a loop that starts underneath."""
    try:
        contour = Curve.from_dict(shape)
    except ValueError:
        return pressure
    is_loop = contour.x is not None and contour.x[0] > contour.x[len(contour.x) // 2] < contour.x[-1]
    return pressure.reverse() if is_loop and runs_clockwise(np.column_stack([contour.x or (), contour.y])) else pressure


def check_sides(pressure: Curve, target: Curve) -> None:
    """Pressures alone cannot tell a curve that is turned round from an airfoil upside down, so neither passes."""
    if MIRRORED * np.sum(residual(pressure.reverse(), target) ** 2) < np.sum(residual(pressure, target) ** 2):
        raise ValueError("it fits far better with its sides swapped; list the upper side first in both")


def residual(curve: Curve, target: Curve) -> Floats:
    """The curve minus its target, (target points,). Raises ValueError where the two cannot be compared."""
    y, wanted = np.array(curve.y), np.array(target.y)
    if curve.x is None or target.x is None or curve.x == target.x:
        if len(y) != len(wanted):
            raise ValueError(f"it has {len(y)} points and its target {len(wanted)}; give x with both to interpolate")
        return y - wanted
    x, stations = np.array(curve.x), np.array(target.x)
    ours, theirs = _branches(x), _branches(stations)
    if len(ours) != len(theirs):
        raise ValueError(f"its x has {len(ours)} monotonic branches and its target's {len(theirs)}")
    gaps = np.full_like(wanted, np.inf)
    for source, part in zip(ours, theirs, strict=True):
        order = np.argsort(x[source], kind="stable")
        if not _covers(x[source][order], stations[part]):
            raise ValueError("its x does not cover its target's")
        found = np.interp(stations[part], x[source][order], y[source][order]) - wanted[part]
        # The point at which x turns may lie on either branch, as a pressure tap near a nose does: the nearer counts.
        gaps[part] = np.where(np.abs(gaps[part]) < np.abs(found), gaps[part], found)
    return gaps


def _covers(x: Floats, stations: Floats) -> bool:
    """For a rising x. A sweep by decades is measured in decades too, since 2% of its length may hold most of them."""
    scales = [(x, stations)]
    if min(x[0], stations.min()) > 0 and len(x) > 2 and x[-1] > x[0]:
        plain, logarithmic = (np.std(np.diff(each) / (each[-1] - each[0])) for each in (x, np.log(x)))
        scales += [(np.log(x), np.log(stations))] if logarithmic < plain else []
    return all(
        max(ours[0] - theirs.min(), theirs.max() - ours[-1]) <= OVERHANG * (ours[-1] - ours[0])
        for ours, theirs in scales
    )


def _branches(x: Floats) -> list[slice]:
    """The stretches along which x only rises or only falls. Neighbours share the point at which x turns."""
    steps = np.sign(np.diff(x))
    moving = np.flatnonzero(steps)
    turns = np.flatnonzero(steps[moving][1:] != steps[moving][:-1])
    # Where x repeats at a turn (an airfoil's nose, once for each side), each branch keeps its own point.
    starts = [0, *moving[turns + 1]]
    ends = [*(moving[turns] + 2), len(x)]
    for k, (end, start) in enumerate(zip(ends, starts[1:], strict=False)):
        ends[k] = max(end, start)
    branches = list(itertools.starmap(slice, zip(starts, ends, strict=True)))
    # A single step between two longer branches is no branch: a table of two sides, each from nose to tail, jumps back.
    sizes = [0, *(branch.stop - branch.start for branch in branches), 0]
    return [branch for k, branch in enumerate(branches) if not sizes[k + 1] == 2 < min(sizes[k], sizes[k + 2])]
