"""One steady flow solution by SU2: write its input, run it, and read the surface pressure and the forces."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

SETTINGS = Path(__file__).with_name("flow.cfg")
OLDEST_SU2 = (8, 2)  # the first with WRT_RESTART_COMPACT
ITERATIONS = 300  # most shapes take 80 to 200; a higher limit saves some slow ones, and makes the hopeless dearer
SMOOTH_FLOW = {"JST_SENSOR_COEFF": (0.5, 0.02), "ENTROPY_FIX_COEFF": 0.1, "CFL_ADAPT_PARAM": (0.5, 1.25, 10, 2000, 0.5)}
# With less dissipation the pressure zigzags around a shock, and with a larger CFL number the shock keeps moving.
SHOCKED_FLOW = {"JST_SENSOR_COEFF": (4, 0.05), "ENTROPY_FIX_COEFF": 0.2, "CFL_ADAPT_PARAM": (0.5, 1.25, 10, 500, 0.5)}
# SU2 runs on one core here. These keep Open MPI and UCX from probing for a network, which takes longer than the solve.
SERIAL = {
    "OMP_NUM_THREADS": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self",
    "OMPI_MCA_osc": "^ucx",
    "UCX_MEM_MMAP_HOOK_MODE": "none",
}


class FlowError(RuntimeError):
    pass


@dataclass(frozen=True)
class OperatingPoint:
    mach: float
    reynolds: float
    alpha: float  # degrees


@dataclass(frozen=True)
class Solution:
    cp: np.ndarray  # at the contour's points but the trailing edge, where the mesh is singular
    lift: float
    drag: float


def find_su2() -> str:
    """SU2_CFD from the folder in SU2_RUN, which is SU2's own convention, or else from the PATH."""
    folders = [os.environ.get("SU2_RUN"), os.environ.get("PATH")]
    if program := shutil.which("SU2_CFD", path=os.pathsep.join(filter(None, folders))):
        require_version(program)
        return program
    raise FlowError(
        "SU2 is not installed: run `python -m optserver_examples.two_point.install_su2`, or put SU2_CFD on the PATH"
    )


def require_version(program: str) -> None:
    """An older SU2 stops at an option of flow.cfg that it does not know."""
    usage = subprocess.run([program, "--help"], env=os.environ | SERIAL, capture_output=True, text=True).stdout
    found = re.search(r"SU2 v(\d+)\.(\d+)", usage)
    if found and (int(found[1]), int(found[2])) < OLDEST_SU2:
        raise FlowError(
            f"{found[0]} is too old, as flow.cfg needs {OLDEST_SU2[0]}.{OLDEST_SU2[1]}: "
            "run `python -m optserver_examples.two_point.install_su2`"
        )


def solve_flow(mesh: str, point: OperatingPoint, folder: Path, iterations: int = ITERATIONS) -> Solution:
    program = find_su2()
    folder.mkdir(exist_ok=True)
    (folder / "mesh.su2").write_text(mesh)
    settings = {"MACH_NUMBER": point.mach, "REYNOLDS_NUMBER": point.reynolds, "AOA": point.alpha, "ITER": iterations}
    numerics = SHOCKED_FLOW if point.mach > 0.6 else SMOOTH_FLOW
    added = "".join(f"{key}= {value}\n" for key, value in {**settings, **numerics}.items())
    (folder / "flow.cfg").write_text(SETTINGS.read_text() + added)
    run = subprocess.run([program, "flow.cfg"], cwd=folder, env=os.environ | SERIAL, capture_output=True, text=True)
    print(f"Mach {point.mach}, Reynolds number {point.reynolds:g}, {point.alpha} degrees")
    if run.returncode:
        print(run.stdout[-2000:], run.stderr)
        cause = "diverged" if "diverged" in run.stdout + run.stderr else f"stopped with status {run.returncode}"
        raise FlowError(f"SU2 {cause} at Mach {point.mach}")
    print(run.stdout.partition("Single-zone Driver\n")[2].partition("\n\n")[0], flush=True)
    # SU2 exits with status 0 whether it has converged or run out of iterations.
    if "All convergence criteria satisfied" not in run.stdout:
        raise FlowError(f"not converged at Mach {point.mach}")

    surface = np.sort(np.genfromtxt(folder / "surface.csv", delimiter=",", names=True), order="PointID")
    forces = np.genfromtxt(folder / "history.csv", delimiter=",", names=True)[-1]
    return Solution(surface["Pressure_Coefficient"][1:], float(forces["CL"]), float(forces["CD"]))
