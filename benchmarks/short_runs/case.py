"""The form of a problem, and the few models that both sets of problems use."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

BUDGET = 64
Outputs = dict[str, float] | None


@dataclass
class Case:
    variables: list[dict]  # in the keys of a problem file
    solve: Callable[[dict], Outputs]  # None where it fails
    objectives: tuple[str, ...] = ("f",)  # all minimized
    constraints: dict[str, float] = field(default_factory=dict)  # the most that each may be
    reference: tuple[float, ...] | None = None  # for the hypervolume
    noise: float = 0.0  # the standard deviation that is added to the first objective
    can_fail: bool = False

    def problem(self) -> dict:
        return {
            "variables": self.variables,
            "objectives": [{"name": name} for name in self.objectives],
            "constraints": [{"name": name, "max": most} for name, most in self.constraints.items()],
        }


def real(name: str, lower: float, upper: float, log: bool = False) -> dict:
    return {"name": name, "lower": lower, "upper": upper, "log": log}


def reals(prefix: str, count: int, lower: float, upper: float, log: bool = False) -> list[dict]:
    return [real(f"{prefix}{k}", lower, upper, log) for k in range(count)]


def integer(name: str, lower: int, upper: int) -> dict:
    return {"name": name, "type": "integer", "lower": lower, "upper": upper}


def choice(name: str, *choices: str) -> dict:
    return {"name": name, "type": "choice", "choices": list(choices)}


def vector(design: dict, prefix: str, count: int) -> np.ndarray:
    return np.array([design[f"{prefix}{k}"] for k in range(count)], dtype=float)


def airfoil_flow(upper: np.ndarray, lower: np.ndarray, alpha: float, reynolds: float) -> Outputs:
    """NeuralFoil's CL, CD and CM, and the thickness, for Kulfan weights. It fails where NeuralFoil is unsure."""
    import neuralfoil
    from scipy.stats import binom

    places = np.linspace(0, 1, 8)
    upper, lower = (np.interp(places, np.linspace(0, 1, len(side)), side) for side in (upper, lower))
    x = np.linspace(0.01, 0.99, 50)
    thickness = np.sqrt(x) * (1 - x) * ((upper - lower) @ binom.pmf(np.arange(8)[:, None], 7, x))
    shape = {"upper_weights": upper, "lower_weights": lower, "leading_edge_weight": 0.0, "TE_thickness": 0.0}
    flow = neuralfoil.get_aero_from_kulfan_parameters(shape, alpha=alpha, Re=reynolds, model_size="large")
    if thickness.min() <= 0 or flow["analysis_confidence"].item() < 0.8:
        return None
    return {name: flow[name].item() for name in ("CL", "CD", "CM")} | {"thickness": float(thickness.max())}
