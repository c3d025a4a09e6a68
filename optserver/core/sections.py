"""Wing sections that users bring, by NACA code or as points, and their two sides as functions of x."""

import functools
import re
from collections.abc import Callable

import numpy as np
from scipy.interpolate import CubicSpline

from optserver.core.arrays import Floats
from optserver.core.errors import InputError

Side = Callable[[Floats], Floats]

NACA_CODE = re.compile(r"(?:naca)?[\s_-]*([0-9]{4,5})", re.IGNORECASE)
# The five-digit mean lines for a design lift of 0.3, by their second digit: where the cubic ends, and its factor.
FIVE_DIGIT_LINES = {1: (0.058, 361.4), 2: (0.126, 51.64), 3: (0.2025, 15.957), 4: (0.29, 6.643), 5: (0.391, 3.23)}
SAMPLES = 8001  # of the spline through a section's points
CHORD_TOLERANCE = 0.05  # how far apart along x the two ends of a section may lie
OVERLAP = 5e-4  # chords by which rounded coordinates and the spline may cross at a cusp; more is a fault of the file
THINNEST_WEDGE = 0.01  # radians, at the trailing edge: it parts such sides again


def naca(code: str) -> Floats:
    """(201, 2) in Selig order: a four- or five-digit section, with the coefficient that closes its trailing edge."""
    if not (match := NACA_CODE.fullmatch(code.strip())):
        raise InputError(f"'{code}' is not a NACA code of four or five digits, such as 4412 or 23012")
    digits = match[1]
    if digits.endswith("00"):
        raise InputError(f"NACA {digits} has no thickness")
    x = (1 - np.cos(np.linspace(0, np.pi, 101))) / 2
    half = int(digits[-2:]) / 20 * (0.2969 * np.sqrt(x) + np.polyval([-0.1036, 0.2843, -0.3516, -0.126, 0], x))
    height, slope = (_four_digit_line if len(digits) == 4 else _five_digit_line)(digits, x)
    mean, across = x + 1j * height, 1j * half * np.exp(1j * np.arctan(slope))
    contour = np.concatenate([(mean + across)[::-1], (mean - across)[1:]])
    return np.column_stack([contour.real, contour.imag])


def _four_digit_line(digits: str, x: Floats) -> tuple[Floats, Floats]:
    """The mean line's height and slope."""
    camber, crest = int(digits[0]) / 100, int(digits[1]) / 10
    if camber and not crest:
        raise InputError(f"NACA {digits} has camber, but its second digit gives that no position")
    span = np.where(x < crest, crest, 1 - crest)
    return camber * (1 - ((x - crest) / span) ** 2), -2 * camber * (x - crest) / span**2


def _five_digit_line(digits: str, x: Floats) -> tuple[Floats, Floats]:
    if int(digits[1]) not in FIVE_DIGIT_LINES or digits[2] != "0":
        raise InputError(f"NACA {digits}: the second digit should be 1 to 5 and the third 0; else give a file")
    end, factor = FIVE_DIGIT_LINES[int(digits[1])]
    scale, ahead = factor / 6 * int(digits[0]) / 2, np.minimum(x - end, 0)
    return scale * (ahead**3 + end**3 * (1 - x)), scale * (3 * ahead**2 - end**3)


def sides(points: Floats) -> tuple[Side, Side]:
    """The upper and lower side of (n, 2) points in Selig order, moved and scaled to run from x = 0 to (1, 0).

    The section is not turned, so an angle of attack still counts from its own x axis. An open trailing edge is
    closed by a wedge taken off along the whole chord.
    """
    distinct = points[np.append(True, np.diff(points, axis=0).any(axis=1))]
    if len(distinct) < 5:
        raise InputError("an airfoil needs at least 5 different points")
    distinct = _extend_short_side(distinct)
    # Centripetal spacing keeps the spline from overshooting where points are few and uneven.
    knots = np.append(0, np.cumsum(np.linalg.norm(np.diff(distinct, axis=0), axis=1) ** 0.5))
    upper, lower = _split_at_nose(CubicSpline(knots, distinct)(np.linspace(0, knots[-1], SAMPLES)))
    x = np.linspace(0, 1, 1001)
    gaps = upper(x) - lower(x)
    if gaps.min() < -OVERLAP:  # the spline may overshoot at a thin tail, and that is no fault of the points
        given_upper, given_lower = _split_at_nose(distinct)
        if (given_upper(x) - given_lower(x)).min() < -OVERLAP:
            raise InputError(f"the sides cross at {x[gaps.argmin()]:.0%} of the chord")
    if gaps.max() < OVERLAP:
        raise InputError("the points lie on one line; an airfoil needs an upper and a lower side")
    return _close_tail(upper, lower, gaps[-1])


def _extend_short_side(points: Floats) -> Floats:
    """Where the gap between the ends runs along the chord, the file lists the trailing edge for one side only."""
    along, across = points[0] - points[-1]
    if not abs(along) < CHORD_TOLERANCE * ((points[0, 0] + points[-1, 0]) / 2 - points[:, 0].min()):
        raise InputError("the points should start and end at the trailing edge, on the right")
    if abs(along) <= abs(across):
        return points
    return np.vstack([points, points[0]] if along > 0 else [points[-1], points])


def _split_at_nose(points: Floats) -> tuple[Side, Side]:
    nose, tail = int(points[:, 0].argmin()), (points[0] + points[-1]) / 2
    scaled = (points - [points[nose, 0], tail[1]]) / (tail[0] - points[nose, 0])
    return _side(scaled[nose::-1]), _side(scaled[nose:])


def _side(points: Floats) -> Side:
    x = points[:, 0] / points[-1, 0]
    if (np.maximum.accumulate(x) - x).max() > 1e-3:
        raise InputError("a side doubles back along x")
    roots = np.sqrt(np.maximum.accumulate(x))  # around a round nose, y is smooth in the root of x
    return lambda stations: np.interp(np.sqrt(stations), roots, points[:, 1])


def _close_tail(upper: Side, lower: Side, gap: float) -> tuple[Side, Side]:
    def side(x: Floats, sign: int) -> Floats:
        above, below = upper(x), lower(x)
        thickness = np.maximum(above - below - x * gap, THINNEST_WEDGE * x**4 * (1 - x))
        return (above + below + sign * thickness) / 2

    return functools.partial(side, sign=1), functools.partial(side, sign=-1)
