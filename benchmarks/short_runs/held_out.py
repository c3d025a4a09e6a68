"""The problems that are set aside. Whoever tunes `auto` neither reads nor runs them."""

import math

import numpy as np
from scipy import linalg

from benchmarks.short_runs.case import Case, Outputs, airfoil_flow, choice, integer, real, reals, vector


def coating() -> Case:
    """The mean reflectance of glass under five thin layers, by transfer matrices. It has many basins."""
    wavelengths, indices = np.linspace(430, 680, 26), (2.1, 1.38, 2.1, 1.63, 1.38)

    def solve(d: dict) -> Outputs:
        admittance = np.full(len(wavelengths), 1.52, dtype=complex)
        for index, thickness in zip(indices, vector(d, "t", 5), strict=True):
            phase = 2 * np.pi * index * thickness / wavelengths
            cos, sin = np.cos(phase), 1j * np.sin(phase)
            admittance = (admittance * cos + index * sin) / (cos + admittance * sin / index)
        return {"f": 100 * float(np.mean(np.abs((1 - admittance) / (1 + admittance)) ** 2))}

    return Case(reals("t", 5, 5, 160), solve)


def drug_fit() -> Case:
    """Calibrates a two-compartment model with absorption to concentrations in the blood."""
    hours = np.array([0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 18, 24, 36])

    def concentrations(uptake: float, clearance: float, flow: float, central: float, tissue: float) -> np.ndarray:
        rates = [[-uptake, 0, 0], [uptake, -(clearance + flow) / central, flow / tissue]]
        rates = np.array([*rates, [0, flow / central, -flow / tissue]])
        return 100 * linalg.expm(hours[:, None, None] * rates)[:, 1, 0] / central

    measured = concentrations(1.7, 3.1, 9.0, 14.0, 55.0) * (1 + 0.03 * np.random.default_rng(0).normal(size=13))
    variables = [real("uptake", 0.1, 10, True), real("clearance", 0.5, 50, True), real("flow", 0.5, 50, True)]
    variables += [real("central", 3, 200, True), real("tissue", 5, 300, True)]
    return Case(variables, lambda d: {"f": float(np.mean((concentrations(**d) - measured) ** 2))})


def regressor() -> Case:
    """A choice among regressors, with their hyperparameters, on Friedman's first data set."""
    from sklearn import datasets, svm, tree

    x, y = datasets.make_friedman1(500, n_features=6, noise=0.5, random_state=0)

    def solve(d: dict) -> Outputs:
        if d["model"] == "tree":
            model = tree.DecisionTreeRegressor(min_samples_leaf=d["leaf"], random_state=0)
        else:
            model = svm.SVR(kernel=d["model"], C=d["c"], gamma=d["gamma"], epsilon=d["epsilon"], coef0=1, max_iter=9999)
        errors = model.fit(x[:250], y[:250]).predict(x[250:]) - y[250:]
        return {"f": min(float(np.sqrt(np.mean(errors**2))), 20.0)}

    variables = [choice("model", "tree", "linear", "poly", "rbf"), real("c", 0.01, 1000, True)]
    variables += [real("gamma", 1e-3, 30, True), real("epsilon", 0.01, 5, True), integer("leaf", 1, 40)]
    return Case(variables, solve)


def antenna() -> Case:
    """The highest side lobe of an array of sixteen elements, in decibels. It has kinks."""
    waves = np.cos(np.pi * np.linspace(0.19, 1, 200)[:, None] * (np.arange(8) + 0.5))

    def solve(d: dict) -> Outputs:
        weights = vector(d, "w", 8)
        return {"f": 20 * math.log10(np.abs(waves @ weights).max() / weights.sum())}

    return Case(reals("w", 8, 0.05, 1), solve)


def pulse() -> Case:
    """The share of a detuned ensemble of spins that two pulses flip. It has several basins, and noise."""
    offsets = np.linspace(-0.25, 0.25, 9) - 0.45

    def solve(d: dict) -> Outputs:
        up, down, detuning = np.ones(9, dtype=complex), np.zeros(9, dtype=complex), offsets + d["frequency"]
        rate = np.hypot(1, detuning)
        for length, phase in ((d["first"], 0.0), (d["second"], d["phase"])):
            cos, sin, turn = np.cos(rate * length / 2), -1j * np.sin(rate * length / 2) / rate, np.exp(1j * phase)
            up, down = cos * up + sin * (detuning * up + down / turn), cos * down + sin * (turn * up - detuning * down)
        return {"f": -float(np.mean(np.abs(down) ** 2)) * math.exp(-(d["first"] + d["second"]) / 25)}

    variables = [real("first", 0.5, 9), real("second", 0.5, 9), real("phase", 0, 3.1), real("frequency", -1.5, 1.5)]
    return Case(variables, solve, noise=0.03)


def heat_sink() -> Case:
    """The lightest finned heat sink under a fan. Fins that leave no gap fail."""
    metals = {"aluminium": (200, 2700), "copper": (390, 8900), "zinc": (110, 6600)}  # conductivity, density

    def solve(d: dict) -> Outputs:
        (conductivity, density), fins, width = metals[d["metal"]], d["fins"], 0.08
        thickness, height, length, base = (d[name] / 1000 for name in ("thickness", "height", "length", "base"))
        gap = (width - fins * thickness) / (fins - 1)
        if gap < 8e-4:
            return None
        section, drag = gap * height * (fins - 1), 12 * 1.85e-5 * length / gap**2
        linear = drag + 60 * section / 0.012  # the fan gives 60 Pa when closed, and 0.012 m³/s when free
        speed = (math.sqrt(linear**2 + 4 * 0.9 * 60) - linear) / (2 * 0.9)
        graetz = speed * 4 * gap**2 * 0.7 / (1.6e-5 * length)
        film = 0.026 / (2 * gap) * (7.54**3 + 1.85**3 * graetz) ** (1 / 3)
        slender = height * math.sqrt(2 * film / (conductivity * thickness))
        area, capacity = 2 * fins * height * length * math.tanh(slender) / slender, 1170 * speed * section
        resistance = 1 / (capacity * -math.expm1(-film * area / capacity))
        resistance += (base / 4e-4 + 0.06 / base) / conductivity  # through the base, and along it
        return {"f": density * length * (width * base + fins * thickness * height), "rise": 100 * resistance}

    variables = [choice("metal", *metals), integer("fins", 8, 60), real("thickness", 0.3, 3), real("height", 10, 60)]
    variables += [real("length", 30, 150), real("base", 2, 12)]
    return Case(variables, solve, constraints={"rise": 36}, can_fail=True)


def glider() -> Case:
    """An airfoil's drag in cruise against its lift in a climb, with a least thickness."""

    def solve(d: dict) -> Outputs:
        cruise, climb = (airfoil_flow(vector(d, "u", 5), vector(d, "l", 5), alpha, 6e5) for alpha in (0, 9))
        return cruise and climb and {"drag": cruise["CD"], "lift": -climb["CL"], "thin": -cruise["thickness"]}

    variables = [*reals("u", 5, 0.08, 0.38), *reals("l", 5, -0.22, 0.12)]
    return Case(variables, solve, ("drag", "lift"), {"thin": -0.1}, reference=(0.012, -0.9), can_fail=True)


def building() -> Case:
    """The cheapest stiffnesses of twenty storeys, with limits on the first period and on the sway in the wind."""
    shears = np.cumsum(np.linspace(1, 0.3, 20))[::-1]

    def solve(d: dict) -> Outputs:
        k = vector(d, "k", 20)
        lowest = linalg.eigvalsh_tridiagonal(k + np.r_[k[1:], 0], -k[1:])[0]
        return {"f": float(np.sum(k**0.7)), "period": 2 * math.pi / math.sqrt(lowest), "sway": np.sum(shears / k)}

    return Case(reals("k", 20, 100, 3000), solve, constraints={"period": 2.4, "sway": 0.14})


CASES = {
    "coating-5": coating,
    "drug-fit-5": drug_fit,
    "regressor-5": regressor,
    "antenna-8": antenna,
    "pulse-noisy-4": pulse,
    "heat-sink-6": heat_sink,
    "glider-2obj-10": glider,
    "building-20": building,
}
