"""Monotonic changes of an output's scale, among which a network picks the one that it can fit best."""

from dataclasses import dataclass

import numpy as np

from optserver.core.arrays import Floats

# Box-Cox powers and offsets. An offset counts in units of the distance from the least value to the median.
FROM_BELOW = ((0.5, 0.03), (0.5, 0.3), (0.0, 3.0), (0.0, 1.0), (0.0, 0.3), (0.0, 0.1), (0.0, 0.03), (-1.0, 3.0))
FROM_ABOVE = ((0.0, 1.0), (0.0, 0.2))
MIRROR_PRICE = 4.0
AROUND_ZERO = (1.0, 0.2)  # for constraints, in units of the median size


@dataclass(frozen=True)
class Warp:
    """The identity, but for a shift and a scale."""

    origin: float = 0.0
    unit: float = 1.0

    @property
    def price(self) -> float:
        """Minus the logarithm of its prior: with few results, some warp always fits by chance."""
        return 0.0 if self.unit > 0 else MIRROR_PRICE

    def forward(self, values: Floats) -> Floats:
        return (values - self.origin) / self.unit

    def back(self, warped: Floats) -> Floats:
        return warped * self.unit + self.origin

    def log_slope(self, values: Floats) -> float:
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

    def log_slope(self, values: Floats) -> float:
        return (
            super().log_slope(values) + (self.power - 1) * np.log(np.maximum(super().forward(values), self.floor)).sum()
        )


class SinhWarp(Warp):
    """Linear near `origin` and logarithmic on both sides."""

    def forward(self, values: Floats) -> Floats:
        return np.arcsinh(super().forward(values))

    def back(self, warped: Floats) -> Floats:
        return super().back(np.sinh(np.clip(warped, -100, 100)))

    def log_slope(self, values: Floats) -> float:
        return super().log_slope(values) - np.log(np.hypot(super().forward(values), 1)).sum()


def typical_size(values: Floats) -> float:
    """The median of the magnitudes that are not zero; 1 if all are."""
    sizes = np.sort(abs(values[values != 0]))
    return float(sizes[len(sizes) // 2]) if len(sizes) else 1.0


def warps_for(values: Floats, around_zero: bool = False, least_offset: float = 0) -> list[Warp]:
    """The warps to try on (n,) values, always in the same order. None depends on the values' unit."""
    low, high = values.min(), values.max()
    rise, fall = typical_size(values - low), typical_size(high - values)
    warps = [Warp(low, max(rise, 1e-9 * (high - low)))]
    warps += [PowerWarp(low - max(offset, least_offset) * rise, rise, power) for power, offset in FROM_BELOW]
    warps += [PowerWarp(high + offset * fall, -fall, power) for power, offset in FROM_ABOVE]
    if around_zero:
        warps += [SinhWarp(0.0, share * typical_size(values)) for share in AROUND_ZERO]
    return warps
