"""Numbers that are short to write. Many solvers read a field of 16 or 20 characters, and silently drop the rest."""

from decimal import Decimal

import numpy as np

from optserver.core.arrays import Floats, Ints

WIDTH = 16  # characters
DIGITS = 10  # significant ones that fit beside a sign and an exponent, as in -1.234567891e-05
MOST_DIGITS = 14  # that fit beside a sign and a point
FINE = 9  # a narrow range takes more digits, until its values lie 10^-FINE of it apart
BY_HAND = 3  # people set a value to about 10^-BY_HAND of its range
COARSEST = 4  # if what fits parts a range into fewer than 10^COARSEST values, its numbers are left long
POWERS = np.array([float(10**k) for k in range(23)])  # the powers of ten that a float holds exactly


def is_short(number: float) -> bool:
    return len(repr(float(number))) <= WIDTH


def add_as_written(first: float, second: float) -> float:
    """0.7 + 0.1 is 0.8, not 0.7999999999999999."""
    return float(Decimal(str(first)) + Decimal(str(second))) if second else first


def choose_digits(lower: float, upper: float, is_set_by_hand: bool = False) -> int:
    """How many significant digits the values of a range get; 0 if it is too narrow for short numbers."""
    largest, smallest = max(abs(lower), abs(upper)), min(abs(lower), abs(upper))
    exponent = int(_exponents(np.array(largest)))
    shared = exponent + 1 - int(_exponents(np.array(min(upper - lower, largest))))  # digits down to the range's first
    fitting = int(_fitting_digits(_exponents(np.array([smallest or largest, largest]))).min())
    if shared + COARSEST > fitting:
        return 0
    return shared + BY_HAND if is_set_by_hand else int(np.clip(shared + FINE - 1, DIGITS, MOST_DIGITS))


def shorten(numbers: Floats, digits: Ints) -> Floats:
    """(n, k), rounded to (k,) significant digits, or to fewer where those would not fit."""
    return round_to_places(numbers, count_places(numbers, np.minimum(digits, _fitting_digits(_exponents(numbers)))))


def count_places(numbers: Floats, digits: Ints | int) -> Ints:
    """How many decimals each number has with these significant digits."""
    return digits - 1 - _exponents(numbers)


def round_to_places(numbers: Floats, places: Ints) -> Floats:
    scale = POWERS[np.minimum(np.abs(places), len(POWERS) - 1)]
    with np.errstate(over="ignore"):
        # Each ends in one operation on two exact floats, which gives the float nearest to the decimal.
        short = np.where(places >= 0, np.rint(numbers * scale) / scale, np.rint(numbers / scale) * scale)
    extreme = np.abs(places) >= len(POWERS)
    short[extreme] = list(map(round, map(Decimal, numbers[extreme].tolist()), places[extreme].tolist()))
    return short


def shorten_bound(bound: float, other: float, digits: int) -> float:
    """The bound itself if it is short, or else the short number next to it on the side of the `other` bound."""
    if is_short(bound):
        return bound
    exponent = _exponents(np.array(bound))
    last_digit = 10.0 ** float(exponent + 1 - min(digits, int(_fitting_digits(exponent))))
    near = shorten(np.array([[bound], [bound + last_digit * np.sign(other / 2 - bound / 2)]]), np.array([digits]))
    return next((short for short in near[:, 0].tolist() if min(bound, other) <= short <= max(bound, other)), bound)


def _exponents(numbers: Floats) -> Ints:
    return np.floor(np.log10(np.abs(np.where(numbers == 0, 1.0, numbers)))).astype(np.int64)


def _fitting_digits(exponents: Ints) -> Ints:
    """How many significant digits fit the width, as Python writes a negative number with that exponent."""
    with_exponent = np.where(np.abs(exponents) < 100, DIGITS, DIGITS - 1)
    return np.where((exponents >= -4) & (exponents < 16), MOST_DIGITS + np.minimum(exponents, 0), with_exponent)
