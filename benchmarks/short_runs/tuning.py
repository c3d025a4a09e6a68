"""The problems that `auto` may be tuned on."""

import math

import numpy as np
from scipy import signal

from benchmarks.short_runs.case import Case, Outputs, airfoil_flow, choice, integer, real, reals, vector


def truss() -> Case:
    """The ten-bar truss by finite elements. Each constraint is the worst of many values, so it has kinks."""
    nodes = 360.0 * np.array([[2, 1], [2, 0], [1, 1], [1, 0], [0, 1], [0, 0]])
    bars = [(4, 2), (2, 0), (5, 3), (3, 1), (2, 3), (0, 1), (4, 3), (5, 2), (2, 1), (3, 0)]
    lengths = np.array([np.linalg.norm(nodes[b] - nodes[a]) for a, b in bars])
    stretch = np.zeros((10, 6, 2))
    for k, (a, b) in enumerate(bars):
        stretch[k, b] = (nodes[b] - nodes[a]) / lengths[k]
        stretch[k, a] = -stretch[k, b]
    stretch, loads = stretch[:, :4].reshape(10, 8), np.array([0, 0, 0, -1e5, 0, 0, 0, -1e5])

    def solve(d: dict) -> Outputs:
        areas = vector(d, "a", 10)
        moves = np.linalg.solve(stretch.T * (1e7 * areas / lengths) @ stretch, loads)
        stress = np.abs(1e7 * stretch @ moves / lengths).max()
        return {"f": 0.1 * areas @ lengths, "stress": stress, "sag": np.abs(moves).max()}

    return Case(reals("a", 10, 0.1, 35), solve, constraints={"stress": 25_000, "sag": 2})


def pid() -> Case:
    """A PID controller for three lags and a delay. An unstable loop fails."""
    times = np.linspace(0, 40, 400)
    delay = np.array([1 / 48, -1 / 4, 1]), np.array([1 / 48, 1 / 4, 1])  # Padé, half a second

    def solve(d: dict) -> Outputs:
        control = [d["kd"] + 0.05 * d["kp"], d["kp"] + 0.05 * d["ki"], d["ki"]]
        top = np.polymul(control, delay[0])
        bottom = np.polyadd(np.polymul(np.polymul([0.05, 1, 0], np.poly([-1, -0.5, -2])), delay[1]), top)
        if np.roots(bottom).real.max() >= 0:
            return None
        _, response = signal.step((top, bottom), T=times)
        return {"f": np.trapezoid(times * np.abs(1 - response), times), "overshoot": response.max() - 1}

    gains = [real("kp", 0.05, 20, True), real("ki", 0.01, 10, True), real("kd", 0.01, 20, True)]
    return Case(gains, solve, constraints={"overshoot": 0.05}, can_fail=True)


def battery_fit() -> Case:
    """Calibrates a battery's equivalent circuit to its impedance spectrum."""
    omega = np.logspace(-2, 4, 40)

    def impedance(r0: float, r1: float, c1: float, r2: float, c2: float, warburg: float) -> np.ndarray:
        s = 1j * omega
        return r0 + r1 / (1 + s * r1 * c1) + r2 / (1 + s * r2 * c2) + warburg / np.sqrt(s)

    measured = impedance(0.021, 0.012, 0.35, 0.034, 14.0, 0.0027)
    variables = [real(name, 0.002, 0.2, True) for name in ("r0", "r1", "r2")]
    variables += [real("c1", 0.02, 20, True), real("c2", 0.5, 200, True), real("warburg", 3e-4, 0.1, True)]
    return Case(variables, lambda d: {"f": float(np.mean(np.abs(impedance(**d) / measured - 1) ** 2))})


def airfoil_drag() -> Case:
    """The least drag at a lift, with a least thickness."""

    def solve(d: dict) -> Outputs:
        flow = airfoil_flow(vector(d, "u", 4), vector(d, "l", 4), d["alpha"], 1e6)
        return flow and {"f": flow["CD"], "lift": -flow["CL"], "thin": -flow["thickness"]}

    variables = [*reals("u", 4, 0.05, 0.4), *reals("l", 4, -0.3, 0.15), real("alpha", 0, 8)]
    return Case(variables, solve, constraints={"lift": -0.9, "thin": -0.12}, can_fail=True)


def wind_farm() -> Case:
    """The power that five turbines lose in each other's Gaussian wakes, over a wind rose."""
    angles = np.radians(np.arange(0, 360, 10))
    shares = np.exp(1.2 * np.cos(angles - 0.6))

    def solve(d: dict) -> Outputs:
        places = vector(d, "x", 5) + 1j * vector(d, "y", 5)
        apart = (places[:, None] - places) * np.exp(-1j * angles)[:, None, None]
        width = 0.35 + 0.06 * np.abs(apart.real)
        deficit = (apart.real > 0) * (1 - np.sqrt(1 - 0.09 / width**2)) * np.exp(-(apart.imag**2) / (2 * width**2))
        power = np.clip(1 - np.sqrt((deficit**2).sum(axis=2)), 0, 1) ** 3
        return {"f": 100 * (1 - np.average(power.mean(axis=1), weights=shares))}

    return Case([*reals("x", 5, 0, 10), *reals("y", 5, 0, 7)], solve)


def classifier() -> Case:
    """A choice among models of scikit-learn's digits, with their hyperparameters. The loss is Brier's."""
    from sklearn import datasets, decomposition, kernel_ridge, linear_model, neighbors

    images, digits = datasets.load_digits(return_X_y=True)
    scores, targets = decomposition.PCA(svd_solver="full").fit_transform(images[:700] / 16), np.eye(10)[digits[:700]]

    def solve(d: dict) -> Outputs:
        if d["model"] == "linear":
            model = linear_model.Ridge(d["penalty"])
        elif d["model"] == "neighbours":
            model = neighbors.KNeighborsRegressor(d["neighbours"])
        else:
            model = kernel_ridge.KernelRidge(d["penalty"], kernel=d["model"], gamma=d["gamma"])
        x = scores[:, : d["components"]]
        return {"f": float(((model.fit(x[:350], targets[:350]).predict(x[350:]) - targets[350:]) ** 2).sum(1).mean())}

    variables = [choice("model", "linear", "neighbours", "rbf", "laplacian", "poly"), real("penalty", 1e-4, 100, True)]
    variables += [real("gamma", 1e-4, 10, True), integer("neighbours", 1, 30), integer("components", 3, 60)]
    return Case(variables, solve)


def fir_filter() -> Case:
    """The worst ripple of a low-pass filter, which has a kink wherever another frequency becomes the worst."""
    frequencies = np.r_[np.linspace(0, 0.3, 30), np.linspace(0.55, 1, 45)]
    waves = np.cos(np.pi * frequencies[:, None] * np.arange(6))
    variables = [real("h0", 0, 1), real("h1", 0, 1), *reals("h", 6, -0.35, 0.25)[2:]]
    return Case(variables, lambda d: {"f": float(np.abs(waves @ vector(d, "h", 6) - (frequencies < 0.4)).max())})


def spring() -> Case:
    """The lightest coil spring. Little of the box is feasible, and a coil that cannot be wound fails."""

    def solve(d: dict) -> Outputs:
        wire, coil, turns = d["wire"], d["coil"], d["turns"]
        if not 3 < coil / wire < 14:
            return None
        shear = (4 * coil**2 - wire * coil) / (12566 * (coil * wire**3 - wire**4)) + 1 / (5108 * wire**2)
        return {
            "f": (turns + 2) * coil * wire**2,
            "stiff": 1 - coil**3 * turns / (71785 * wire**4),
            "shear": shear - 1,
            "surge": 1 - 140.45 * wire / (coil**2 * turns),
        }

    variables = [real("wire", 0.05, 0.2), real("coil", 0.25, 1.3), integer("turns", 2, 15)]
    return Case(variables, solve, constraints={"stiff": 0, "shear": 0, "surge": 0}, can_fail=True)


def disc_brake() -> Case:
    """Mass against stopping time, after Osyczka and Kundu."""

    def solve(d: dict) -> Outputs:
        area, cubes = d["outer"] ** 2 - d["inner"] ** 2, d["outer"] ** 3 - d["inner"] ** 3
        if d["outer"] - d["inner"] < 5:
            return None
        return {
            "mass": 4.9e-5 * area * (d["faces"] - 1),
            "time": 9.82e6 * area / (d["force"] * d["faces"] * cubes),
            "narrow": d["inner"] - d["outer"],
            "pressure": d["force"] / (3.14 * area),
            "heat": 2.22e-3 * d["force"] * cubes / area**2,
        }

    variables = [real("inner", 55, 80), real("outer", 75, 110), real("force", 1000, 3000), integer("faces", 2, 20)]
    limits = {"narrow": -20, "pressure": 0.4, "heat": 1}
    return Case(variables, solve, ("mass", "time"), limits, reference=(3.0, 18.0), can_fail=True)


def suspension() -> Case:
    """A quarter car with a seat, on a rough road: comfort, the wheel's load and the suspension's travel."""
    s = 2j * np.pi * np.linspace(0.2, 25, 250)

    def solve(d: dict) -> Outputs:
        strut, seat = d["k"] + d["c"] * s, d["seat_k"] + d["seat_c"] * s
        to_seat = seat / (seat + 70 * s**2)
        to_body = strut / (strut + 300 * s**2 + 70 * s**2 * to_seat)
        wheel = d["tyre"] / (d["tyre"] + 40 * s**2 + strut * (1 - to_body))
        gains = s**2 * to_seat * to_body * wheel, d["tyre"] * (1 - wheel) / 4000, 100 * wheel * (1 - to_body)
        levels = [float(np.sqrt(np.sum(np.abs(gain / s) ** 2) * 1e-4)) for gain in gains]
        return dict(zip(("comfort", "load", "travel"), levels, strict=True))

    variables = [real("k", 5e3, 1e5, True), real("c", 200, 1e4, True), real("tyre", 1.5e5, 3e5)]
    variables += [real("seat_k", 4e3, 1e5, True), real("seat_c", 100, 3e3, True)]
    return Case(variables, solve, ("comfort", "load", "travel"), reference=(2.0, 0.4, 1.5))


def cantilever() -> Case:
    """The widths and heights of fifteen segments of a beam."""
    ends = np.linspace(500, 0, 16)

    def solve(d: dict) -> Outputs:
        width, height = vector(d, "b", 15), vector(d, "h", 15)
        sag = 5e4 / (3 * 2e7) * np.sum((ends[:-1] ** 3 - ends[1:] ** 3) / (width * height**3 / 12))
        stress = np.max(6 * 5e4 * ends[:-1] / (width * height**2))
        return {"f": width @ height * 500 / 15, "sag": sag, "stress": stress}

    return Case([*reals("b", 15, 2, 6), *reals("h", 15, 30, 70)], solve, constraints={"sag": 2.5, "stress": 14_000})


def hartmann() -> Case:
    """Hartmann's function of six variables, which has several basins, with noise."""
    steep = np.array([[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8]])
    steep = np.vstack([steep, [17, 8, 0.05, 10, 0.1, 14]])
    centres = [[1312, 1696, 5569, 124, 8283, 5886], [2329, 4135, 8307, 3736, 1004, 9991]]
    centres = 1e-4 * np.array([*centres, [2348, 1451, 3522, 2883, 3047, 6650], [4047, 8828, 8732, 5743, 1091, 381]])

    def solve(d: dict) -> Outputs:
        return {"f": -float([1, 1.2, 3, 3.2] @ np.exp(-(steep * (vector(d, "x", 6) - centres) ** 2).sum(axis=1)))}

    return Case(reals("x", 6, 0, 1), solve, noise=0.1)


def reactor() -> Case:
    """The yield of B in A → B → C, with a side reaction and a cost of the catalyst. It is measured with noise."""

    def solve(d: dict) -> Outputs:
        warmth = (1 / 350 - 1 / d["temperature"]) / 8.314
        forward = 0.08 * math.exp(6e4 * warmth) * d["catalyst"] ** 0.7 * d["ratio"] / (1 + d["ratio"])
        onward, side = 0.004 * math.exp(9e4 * warmth) * d["ratio"], 0.006 * math.exp(3e4 * warmth)
        used = forward + side
        made = forward / (onward - used) * (math.exp(-used * d["minutes"]) - math.exp(-onward * d["minutes"]))
        return {"f": -100 * made + 3 * d["catalyst"] + 0.1 * d["minutes"]}

    variables = [real("temperature", 300, 420), real("minutes", 1, 240, True), real("catalyst", 0.1, 8, True)]
    return Case([*variables, real("ratio", 0.3, 5)], solve, noise=2.0)


def absorber() -> Case:
    """The highest peak of a structure with a tuned mass damper. Den Hartog's optimum lies on a kink."""
    g = np.linspace(0.5, 1.5, 600)

    def solve(d: dict) -> Outputs:
        link = d["tuning"] ** 2 + 2j * d["damping"] * d["tuning"] * g
        return {"f": float(np.abs(1 / (1 - g**2 + 0.02j * g - 0.05 * g**2 * link / (link - g**2))).max())}

    return Case([real("tuning", 0.5, 1.7), real("damping", 0.005, 0.8, True)], solve)


CASES = {
    "truss-10": truss,
    "pid-3": pid,
    "battery-fit-6": battery_fit,
    "airfoil-drag-9": airfoil_drag,
    "wind-farm-10": wind_farm,
    "classifier-5": classifier,
    "fir-filter-6": fir_filter,
    "spring-3": spring,
    "disc-brake-2obj-4": disc_brake,
    "suspension-3obj-5": suspension,
    "cantilever-30": cantilever,
    "hartmann-noisy-6": hartmann,
    "reactor-noisy-4": reactor,
    "absorber-2": absorber,
}
