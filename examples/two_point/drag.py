"""The solver of drag.toml: a cambered airfoil at one angle, on the mesh that its fidelity asks for."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from mesh import FIRST_CELL, MeshError, o_grid, su2_text
from rans import ITERATIONS, FlowError, OperatingPoint, solve_flow
from solve import PANELS, RINGS

from optserver_worker.solvers.geometry import Airfoil, Floats, curve

MACH, REYNOLDS = 0.4, 6e6
THICKNESS = 0.12


def shape_airfoil(camber: float, crest: float, droop: float) -> Airfoil:
    """NACA's four-digit thickness and mean line, with the rear of that line bent down by `droop`."""

    def half_thickness(x: Floats) -> Floats:
        return 5 * THICKNESS * (0.2969 * np.sqrt(x) - 0.126 * x - 0.3516 * x**2 + 0.2843 * x**3 - 0.1036 * x**4)

    def mean_line(x: Floats) -> Floats:
        arc = 1 - ((x - crest) / np.where(x < crest, crest, 1 - crest)) ** 2
        return camber * arc + droop * x**4 * (1 - x) / 0.08192

    return Airfoil(lambda x: mean_line(x) + half_thickness(x), lambda x: mean_line(x) - half_thickness(x))


def analyse(design: dict[str, Any], folder: Path) -> dict[str, Any]:
    refinement = design["refinement"]
    contour = shape_airfoil(design["camber"], design["crest"], design["droop"]).contour(PANELS * refinement)
    grid = o_grid(contour, (RINGS - 1) * refinement + 1, FIRST_CELL / refinement)
    point = OperatingPoint(MACH, REYNOLDS, design["alpha"])
    solution = solve_flow(su2_text(grid), point, folder / "flow", ITERATIONS * refinement**2)
    return {
        "drag": solution.drag,
        "lift": solution.lift,
        "shape": curve(contour.real, contour.imag),
        "cp": curve(contour.real[1:-1], solution.cp),
    }


if __name__ == "__main__":
    try:
        results = analyse(json.loads(Path("params.json").read_text()), Path())
    except (MeshError, FlowError) as error:
        results = {"error": str(error)}
    Path("results.json").write_text(json.dumps(results))
