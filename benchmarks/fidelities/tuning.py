"""The problems on which the method was tuned."""

from dataclasses import replace

import numpy as np

from benchmarks.fidelities.pair import Pair, by_flag

HARTMANN_WIDTHS = np.array(
    [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]]
)
HARTMANN_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def hartmann() -> Pair:
    """Hartmann 6. The cheap model gives its four wells other depths."""

    def model(x, is_coarse):
        heights = np.array([1, 1.2, 3, 3.2]) + 3 * is_coarse * np.array([0.01, -0.01, -0.1, 0.1])
        return [-heights @ np.exp(-(HARTMANN_WIDTHS * (x - HARTMANN_CENTRES) ** 2).sum(axis=1))]

    return by_flag([(0, 1)] * 6, model)


def rosenbrock() -> Pair:
    """The cheap model has the same curved valley, with its lowest point elsewhere."""

    def model(x, is_coarse):
        if is_coarse:
            return [np.sum(50 * (x[1:] - x[:-1] ** 2) ** 2 + (2 + x[:-1]) ** 2) - 0.5 * x.sum()]
        return [np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)]

    return by_flag([(-2, 2)] * 4, model)


def beam() -> Pair:
    """A tapered cantilever's volume, with limits on sag and stress, by 200 or by 5 elements."""

    def model(x, is_coarse):
        ends = np.linspace(0, 1, 6 if is_coarse else 201)
        middles = (ends[1:] + ends[:-1]) / 2
        width, height = np.interp(middles, [0, 1], x[:2]), np.interp(middles, np.linspace(0, 1, 4), x[2:])
        sag = 5e4 * 500**3 / 6e7 * np.sum(-np.diff((1 - ends) ** 3) / (width * height**3 / 12))
        stress = np.max(6 * 5e4 * 500 * (1 - middles) / (width * height**2))
        return [500 * np.mean(width * height), sag / 2.5 - 1, stress / 14_000 - 1]

    return by_flag([(2, 6)] * 2 + [(15, 70)] * 4, model, constraints=2)


def steering() -> Pair:
    """Six forces that bring a pendulum to rest, by 120 or by 12 time steps."""

    def model(x, is_coarse):
        steps = 12 if is_coarse else 120
        angle, speed, cost, step = 1.5, 0.0, 0.0, 3 / steps
        for force in np.repeat(x, steps // 6).tolist():
            speed += step * (force - 2 * np.sin(angle) - 0.1 * speed)
            angle += step * speed
            cost += step * (angle**2 + 0.3 * speed**2 + 0.2 * force**2)
        return [cost + 2 * (angle**2 + speed**2)]

    return by_flag([(-2, 2)] * 6, model)


def _airfoil(x: np.ndarray, size: str, reynolds: float) -> tuple[float, float, float]:
    import neuralfoil
    from scipy.stats import binom

    places, along = np.linspace(0, 1, 8), np.linspace(0.01, 0.99, 50)
    upper, lower = (np.interp(places, np.linspace(0, 1, 3), side) for side in (x[:3], x[3:6]))
    thickness = np.sqrt(along) * (1 - along) * ((upper - lower) @ binom.pmf(np.arange(8)[:, None], 7, along))
    shape = {"upper_weights": upper, "lower_weights": lower, "leading_edge_weight": 0.0, "TE_thickness": 0.0}
    flow = neuralfoil.get_aero_from_kulfan_parameters(shape, alpha=x[6], Re=reynolds, model_size=size, n_crit=3)
    return flow["CD"].item(), flow["CL"].item(), float(thickness.max())


def airfoil() -> Pair:
    """The least drag at a lift and a thickness, by NeuralFoil's large network or by a small one."""

    def model(x, is_coarse):
        drag, lift, thickness = _airfoil(x, "small" if is_coarse else "xlarge", 1e6)
        return [drag, 0.9 - lift, 0.12 - thickness]

    return by_flag([(0.1, 0.4)] * 3 + [(-0.25, 0.05)] * 3 + [(0, 8)], model, constraints=2)


def suspension() -> Pair:
    """A quarter car's comfort and wheel load, from 250 frequencies, or from 20 and with a rigid seat."""

    def model(x, is_coarse):
        s = 2j * np.pi * np.geomspace(0.2, 25, 20 if is_coarse else 250)
        spring, damper, tyre, seat_spring, seat_damper = np.exp(x)
        strut, seat = spring + damper * s, seat_spring + seat_damper * s
        to_seat = seat / (seat + 70 * s**2)
        to_body = strut / (strut + 300 * s**2 + 70 * s**2 * (1 if is_coarse else to_seat))
        wheel = tyre / (tyre + 40 * s**2 + strut * (1 - to_body))
        gains = s**2 * to_seat * to_body * wheel, tyre * (1 - wheel) / 4000
        return [float(np.sqrt(np.trapezoid(np.abs(gain / s) ** 2, s.imag) * 1.6e-4)) for gain in gains]

    bounds = np.log([(5e3, 1e5), (200, 1e4), (1.5e5, 3e5), (4e3, 1e5), (100, 3e3)])
    return by_flag(bounds.tolist(), model, reference=(1.0, 0.4))


def antenna() -> Pair:
    """The power in the side lobes of a row of aerials, by their gaps, over 300 angles or 30. It has many basins."""

    def model(x, is_coarse):
        sines, places = np.linspace(0.08, 1, 30 if is_coarse else 300), np.cumsum(x) - x[0] / 2
        return [np.mean(np.cos(2 * np.pi * np.outer(sines, places)).mean(axis=1) ** 4) ** 0.25]

    return by_flag([(0.9, 2)] * 4, model)


def alpine() -> Pair:
    """The second Alpine function, whose deepest basin lies near a corner. The cheap model has longer waves."""

    def model(x, is_coarse):
        return [-np.prod(np.sqrt(x) * np.sin(x * (1 - 0.02 * is_coarse))) + 0.3 * is_coarse * x[0]]

    return by_flag([(0, 10)] * 3, model)


def vessel() -> Pair:
    """The cost of a pressure vessel. The cheap model overrates its walls and its volume."""

    def model(x, is_coarse):
        shell, head, radius, length = x
        cost = (
            0.6224 * shell * radius * length + 1.7781 * head * radius**2 + shell**2 * (3.1661 * length + 19.84 * radius)
        )
        volume = np.pi * radius**2 * (length + (1.5 if is_coarse else 4 / 3) * radius)
        stresses = np.array([0.0193 / shell, 0.00954 / head]) * (radius + (0 if is_coarse else 2 * shell))
        return [cost, *(stresses - 1), 1 - volume / 1_296_000]

    return by_flag([(0.5, 2), (0.2, 2), (30, 70), (20, 200)], model, constraints=3)


def hartmann_misled() -> Pair:
    """The cheap model is Rosenbrock's function."""
    other = rosenbrock().fine
    return replace(hartmann(), coarse=lambda x: [other(4 * x - 2)[0] / 3000 - 1], misleads=True)


def steering_misled() -> Pair:
    """The cheap model applies the forces in the reverse order."""
    pair = steering()
    return replace(pair, coarse=lambda x: pair.coarse(x[::-1]), misleads=True)


def beam_misled() -> Pair:
    """The cheap model clamps the wrong end, so only its volume is right."""
    pair = beam()
    return replace(pair, coarse=lambda x: pair.coarse(np.r_[x[1::-1], x[:1:-1]]), misleads=True)


PAIRS = [hartmann, rosenbrock, beam, steering, airfoil, suspension, antenna, alpine, vessel]
PAIRS += [hartmann_misled, steering_misled, beam_misled]
