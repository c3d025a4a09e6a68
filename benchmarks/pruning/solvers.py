"""Real solvers that give each output's value at every step. Pruning was tuned on `cruise` and `digits` only."""

import tempfile
import tomllib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from optserver_examples import two_point
from optserver_examples.two_point import mesh, rans
from optserver_worker.solvers.geometry import ShapeError, bezier_airfoil

CRUISE = rans.OperatingPoint(mach=0.7, reynolds=1e7, alpha=2.0)
CLIMB = rans.OperatingPoint(mach=0.5, reynolds=5e6, alpha=5.0)
PANELS, RINGS = 28, 26  # coarser than the example's mesh
EPOCHS, TREES = 40, 60
FAILURES = (ShapeError, mesh.MeshError, rans.FlowError)
Columns = dict[str, list[float]]


def define_airfoil(least_lift: float) -> dict[str, Any]:
    example = tomllib.loads((Path(next(iter(two_point.__path__))) / "problem.toml").read_text())
    variables = [
        {"name": v["name"], "lower": (v["lower"] + v["baseline"]) / 2, "upper": (v["upper"] + v["baseline"]) / 2}
        for v in example["variables"]
    ]
    return {"variables": variables, "objectives": [{"name": "CD"}], "constraints": [{"name": "CL", "min": least_lift}]}


def solve_airfoil(flow: rans.OperatingPoint, design: dict[str, Any]) -> Columns:
    grid = mesh.su2_text(mesh.o_grid(bezier_airfoil(design).contour(PANELS), RINGS))
    with tempfile.TemporaryDirectory() as folder:
        rans.solve_flow(grid, flow, Path(folder))
        table = np.genfromtxt(Path(folder) / "history.csv", delimiter=",", names=True)
    return {name: table[name].tolist() for name in ("CD", "CL")}


def define_training(**ranges: tuple[float, float]) -> dict[str, Any]:
    variables = [{"name": name, "lower": lower, "upper": upper} for name, (lower, upper) in ranges.items()]
    return {"variables": variables, "objectives": [{"name": "loss"}]}


def train_network(design: dict[str, Any]) -> Columns:
    """The loss on 597 held-out digits, after each pass over 1,200."""
    from sklearn.datasets import load_digits
    from sklearn.neural_network import MLPClassifier

    images, digits = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(digits))
    trained, held_out = order[:1200], order[1200:]
    network = MLPClassifier(
        (round(2 ** design["log_width"]),),
        learning_rate_init=10 ** design["log_rate"],
        alpha=10 ** design["log_penalty"],
        beta_1=design["momentum"],
        random_state=0,
    )
    losses = []
    for _ in range(EPOCHS):
        network.partial_fit(images[trained] / 16, digits[trained], classes=range(10))
        chances = network.predict_proba(images[held_out] / 16)[np.arange(len(held_out)), digits[held_out]]
        losses.append(float(-np.log(chances.clip(1e-12)).mean()))
    return {"loss": losses}


def train_trees(design: dict[str, Any]) -> Columns:
    """The squared error on 500 held-out points of Friedman's first function, after each tree fitted to 300."""
    from sklearn.datasets import make_friedman1
    from sklearn.ensemble import GradientBoostingRegressor

    inputs, values = make_friedman1(800, noise=1.0, random_state=0)
    trees = GradientBoostingRegressor(
        n_estimators=TREES,
        learning_rate=10 ** design["log_rate"],
        max_leaf_nodes=round(2 ** design["log_leaves"]),
        max_depth=None,
        subsample=design["rows"],
        max_features=design["columns"],
        min_samples_leaf=round(2 ** design["log_leaf"]),
        random_state=0,
    ).fit(inputs[:300], values[:300])
    return {"loss": [float(np.mean((guess - values[300:]) ** 2)) for guess in trees.staged_predict(inputs[300:])]}


SOLVERS: dict[str, tuple[dict[str, Any], Callable[[dict[str, Any]], Columns]]] = {
    "cruise": (define_airfoil(0.4), partial(solve_airfoil, CRUISE)),
    "climb": (define_airfoil(0.7), partial(solve_airfoil, CLIMB)),
    "digits": (
        define_training(log_rate=(-4, -1), log_penalty=(-6, 0), log_width=(3, 6), momentum=(0.5, 0.99)),
        train_network,
    ),
    "boosting": (
        define_training(log_rate=(-2, 0), log_leaves=(1, 5), rows=(0.3, 1), columns=(0.1, 1), log_leaf=(0, 5)),
        train_trees,
    ),
}
