"""The problems that were set aside. Nothing was tuned on them."""

from dataclasses import replace

import numpy as np
from scipy.linalg import solve_banded

from benchmarks.fidelities.pair import Pair, by_flag


def _cool_fin(x: np.ndarray, is_coarse: bool) -> tuple[float, float]:
    """The heat that a fin sheds, and its volume."""
    cells = 5 if is_coarse else 200
    thickness = np.interp((np.arange(cells) + 0.5) / cells, np.linspace(0, 1, len(x) - 1), x[1:])
    step = x[0] / cells
    inner, root = 2 / (1 / thickness[1:] + 1 / thickness[:-1]) / step, 2 * thickness[0] / step
    bands = [np.r_[0, -inner], np.r_[root, inner] + np.r_[inner, 0] + 4 * step, np.r_[-inner, 0]]
    temperatures = solve_banded((1, 1), bands, np.r_[root, np.zeros(cells - 1)])
    return root * (1 - temperatures[0]), x[0] * thickness.mean()


def fin() -> Pair:
    """A cooling fin's length and profile, with a limit on its volume, by 200 or by 5 cells."""

    def model(x, is_coarse):
        heat, volume = _cool_fin(x, is_coarse)
        return [-heat, volume - 0.4]

    return by_flag([(0.3, 2)] + [(0.02, 1.5)] * 5, model, constraints=1)


def fin_front() -> Pair:
    """The same fin's heat against its volume."""

    def model(x, is_coarse):
        heat, volume = _cool_fin(x, is_coarse)
        return [-heat, volume]

    return by_flag([(0.3, 2)] + [(0.02, 1.5)] * 5, model, reference=(0.0, 1.5))


def wing() -> Pair:
    """Chords and twists for the least drag at a lift, by a lifting line with 40 terms, or with 4 and an ideal slope."""

    def model(x, is_coarse):
        terms, slope = (4, 2 * np.pi) if is_coarse else (40, 5.7)
        angles, orders = np.arange(1, terms + 1) * np.pi / 2 / terms, 2 * np.arange(terms) + 1
        chord, twist = (np.interp(np.cos(angles), np.linspace(0, 1, len(each)), each) for each in (x[:3], x[3:]))
        sines = np.sin(np.outer(angles, orders))
        series = np.linalg.solve(sines * (40 / (slope * chord)[:, None] + orders / np.sin(angles)[:, None]), twist)
        section = 40 * (sines @ series) / chord
        weights = np.sin(angles) * np.pi / 2 / terms * np.r_[np.ones(terms - 1), 0.5]
        profile = 10 * weights @ (chord * (0.007 + 0.004 * section**2 + 0.004 * section**4))
        return [100 * np.pi * orders @ series**2 + profile, 6 - 100 * np.pi * series[0]]

    return by_flag([(0.2, 1.6)] * 3 + [(0, 0.25)] * 4, model, constraints=1)


def _reflect(x: np.ndarray, wavelengths: np.ndarray) -> list[float]:
    admittance = np.full(len(wavelengths), 1.52, dtype=complex)
    for index, thickness in zip((2.1, 1.38, 2.1, 1.38), x, strict=True):
        phase = 2 * np.pi * index * thickness / wavelengths
        cos, sin = np.cos(phase), 1j * np.sin(phase)
        admittance = (admittance * cos + index * sin) / (cos + admittance * sin / index)
    return [100 * float(np.mean(np.abs((1 - admittance) / (1 + admittance)) ** 2))]


def coating() -> Pair:
    """The reflectance of glass under four layers, over 40 wavelengths or over 4. It has several basins."""
    fine, coarse = np.linspace(430, 680, 40), np.linspace(460, 650, 4)
    return Pair([(5, 140)] * 4, lambda x: _reflect(x, fine), lambda x: _reflect(x, coarse))


def _react(x: np.ndarray, steps: int, energies: tuple[float, float] = (2500, 5000)) -> list[float]:
    first, second = 1.0, 0.0
    for temperature in np.repeat(x, steps // len(x)).tolist():
        rates = [
            rate * np.exp(energy * (1 / 340 - 1 / temperature))
            for rate, energy in zip((2.5, 0.25), energies, strict=True)
        ]
        made = min(rates[0] * first**2, steps * first)
        first, second = first - made / steps, second + (made - rates[1] * second) / steps
    return [-second]


def reactor() -> Pair:
    """Five temperatures that give the most of a batch reactor's middle product, by 200 or by 15 time steps."""
    return Pair([(298, 398)] * 5, lambda x: _react(x, 200), lambda x: _react(x, 15))


def slide() -> Pair:
    """The quickest slide, through seven heights. The cheap model leaves out the drag of the air."""

    def model(x, is_coarse):
        squared, time = 0.05, 0.0
        for drop in np.repeat(np.diff(np.r_[0, x, 0.5]) / 4, 4).tolist():
            length = np.hypot(2 / 32, drop)
            after = max(squared + 2 * 9.81 * drop - 0.3 * squared * length * (not is_coarse), 0.05)
            squared, time = after, time + 2 * length / (squared**0.5 + after**0.5)
        return [time]

    return by_flag([(0.15, 1.2)] * 7, model)


def shifted() -> Pair:
    """Styblinski and Tang's function, with 16 basins. The cheap model is shifted, scaled and tilted."""

    def fine(x):
        return [np.sum(x**4 - 16 * x**2 + 5 * x) / 2]

    return Pair([(-5, 5)] * 4, fine, lambda x: [0.8 * fine(x + 0.25)[0] + 1.5 * (x[0] - x[1]) + 10])


def coating_misled() -> Pair:
    """The cheap model looks at the wrong wavelengths."""
    return replace(coating(), coarse=lambda x: _reflect(x, np.linspace(250, 330, 4)), misleads=True)


def reactor_misled() -> Pair:
    """The cheap model has the two activation energies the wrong way round."""
    return replace(reactor(), coarse=lambda x: _react(x, 15, (5000, 2500)), misleads=True)


def wing_misled() -> Pair:
    """The cheap model mixes up the root and the tip."""
    pair = wing()
    return replace(pair, coarse=lambda x: pair.coarse(np.r_[x[2::-1], x[:2:-1]]), misleads=True)


def slide_misled() -> Pair:
    """The cheap model is good, but for a deep well that is not there."""
    pair, well = slide(), np.array([0.9, 0.4, 1.0, 0.4, 1.0, 0.4, 0.9])
    return replace(
        pair, coarse=lambda x: [pair.coarse(x)[0] - 1.5 * np.exp(-1.5 * np.sum((x - well) ** 2))], misleads=True
    )


PAIRS = [
    fin,
    wing,
    coating,
    reactor,
    slide,
    shifted,
    fin_front,
    coating_misled,
    reactor_misled,
    wing_misled,
    slide_misled,
]
