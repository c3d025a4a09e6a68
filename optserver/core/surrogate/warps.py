"""Monotonic changes of an output's scale, among which the marginal likelihood chooses."""

from dataclasses import dataclass

import numpy as np

from optserver.core.arrays import Floats

# Box-Cox powers and offsets. An offset counts in units of the distance from the least value to the median.
FROM_BELOW = ((0.5, 0.03), (0.5, 0.3), (0.0, 3.0), (0.0, 1.0), (0.0, 0.3), (0.0, 0.1), (0.0, 0.03), (-1.0, 3.0))
FROM_ABOVE = ((0.0, 1.0), (0.0, 0.2))
PRICE = 1.0  # of a warp that has no physical meaning
MIRROR_PRICE = 4.0  # few outputs have a long tail of good values
NEAR_ZERO = 1e-3  # in the unit of offsets: a value so near is a rounded 0, whose logarithm would decide the fit
FAR_FROM_ZERO = 1e3  # in the values' range: so far off, a logarithm is linear and only loses digits
HUGE = 1e100  # times their typical size: values are capped here, so that their squares stay finite
AROUND_ZERO = (1.0, 0.2)  # for constraints, in units of the median size


@dataclass(frozen=True)
class Warp:
    """The identity, but for a shift and a scale."""

    origin: float = 0.0
    unit: float = 1.0
    price: float = 0.0
    """Minus the logarithm of its prior: with few results, some warp always fits by chance."""

    def forward(self, values: Floats) -> Floats:
        return (values - self.origin) / self.unit

    def back(self, warped: Floats) -> Floats:
        return warped * self.unit + self.origin

    def log_jacobian(self, values: Floats) -> float:
        """The logarithm of the Jacobian, which makes the likelihoods under two warps comparable."""
        return -len(values) * np.log(abs(self.unit))


@dataclass(frozen=True)
class PowerWarp(Warp):
    """Spreads out the values near `origin`. A negative unit mirrors it, for an origin above the values."""

    power: float = 0.0
    floor: float = 1e-3

    def forward(self, values: Floats) -> Floats:
        base = np.maximum(super().forward(values), self.floor)
        return np.sign(self.unit) * (base**self.power / self.power if self.power else np.log(base))

    def back(self, warped: Floats) -> Floats:
        warped = np.sign(self.unit) * warped
        if self.power:
            return super().back(np.maximum(warped * self.power, 1e-9) ** (1 / self.power))
        return super().back(np.exp(np.minimum(warped, 100)))

    def log_jacobian(self, values: Floats) -> float:
        return (
            super().log_jacobian(values)
            + (self.power - 1) * np.log(np.maximum(super().forward(values), self.floor)).sum()
        )


class SinhWarp(Warp):
    """Linear near `origin` and logarithmic on both sides."""

    def forward(self, values: Floats) -> Floats:
        return np.arcsinh(super().forward(values))

    def back(self, warped: Floats) -> Floats:
        return super().back(np.sinh(np.clip(warped, -100, 100)))

    def log_jacobian(self, values: Floats) -> float:
        return super().log_jacobian(values) - np.log(np.hypot(super().forward(values), 1)).sum()


def typical_size(values: Floats) -> float:
    """The median of the magnitudes that are not zero; 1 if all are."""
    sizes = np.sort(abs(values[values != 0]))
    return float(sizes[len(sizes) // 2]) if len(sizes) else 1.0


def choose_scales(values: Floats) -> Floats:
    """(n, p) to (p,): a power of two near each column's typical size. Dividing by it is exact."""
    return np.ldexp(0.5, np.frexp([typical_size(column) for column in values.T])[1])


def list_warps(
    values: Floats,
    zero: float = 0,
    is_constraint: bool = False,
    least_offset: float = 0,
    least_units: tuple[float, float] = (0, 0),
) -> list[Warp]:
    """The warps to try on (n,) values, always in the same order. None depends on the values' unit.

    `zero` is the value at which the quantity itself vanishes. The logarithm about it makes power laws linear.
    `least_units` are of the offsets from below and from above, in the values' own unit.
    """
    low, high = values.min(), values.max()
    rise, fall = typical_size(values - low), typical_size(high - values)
    warps = [Warp(low, max(rise, 1e-9 * (high - low)))]
    below, above = max(rise, least_units[0]), max(fall, least_units[1])
    warps += [PowerWarp(low - max(offset, least_offset) * below, below, PRICE, power) for power, offset in FROM_BELOW]
    warps += [PowerWarp(high + offset * above, -above, MIRROR_PRICE, power) for power, offset in FROM_ABOVE]
    nearest = low - zero if low > zero else min(high - zero, 0)
    is_sound = max(least_offset / 10, NEAR_ZERO) * rise < abs(nearest) < FAR_FROM_ZERO * (high - low)
    warps += [PowerWarp(zero, nearest) if is_sound else warps[0]]
    if is_constraint:
        warps += [SinhWarp(0.0, share * typical_size(values), PRICE) for share in AROUND_ZERO]
    return warps
