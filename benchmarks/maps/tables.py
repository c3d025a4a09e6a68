"""Prints Tables 1 to 8 of Drchal and Šnorek beside our figures, and the one that they left out: B at N = 1000."""

import argparse
import time
from typing import NamedTuple

import numpy as np

from benchmarks.maps.clusters import COARSE, clusters
from optserver import layout
from optserver.core.arrays import Floats

SIZES = {50: [2, 3, 15, 30], 300: [2, 3, 15, 30, 75, 175], 1000: [25, 25, 50, 100, 200, 600]}
RUNS = {50: 20, 300: 10, 1000: 3}


class Printed(NamedTuple):
    energy: float
    energies: float
    gradients: float


# Table, energy and N; then the AVG, FE and GE that the paper prints for its CG, CG-PAL, QN-UNCMIN, SD and SDF.
PAPER: dict[tuple[str, str, int], dict[str, tuple[float, float, float]]] = {
    ("1", "A", 50): {
        "cg": (-4.4133, 186.63, 186.63),
        "cg-pal": (-4.4137, 79.22, 179.78),
        "qn": (-4.4138, 97.91, 96.25),
        "sd": (-4.4135, 499.04, 499.04),
        "sdf": (-4.1234, 125377.74, 125377.74),
    },
    ("2", "B", 50): {
        "cg": (1141.84, 2843.82, 2843.82),
        "qn": (1141.21, 792.78, 739.53),
        "sd": (1142.76, 16392.78, 16392.78),
    },
    ("3", "sammon", 50): {
        "cg": (8.96, 347.47, 347.47),
        "cg-pal": (9.01, 104.1, 236.01),
        "qn": (8.92, 177.19, 173.99),
        "sd": (9.08, 827.34, 827.34),
        "sdf": (9.29, 3251.51, 3251.51),
    },
    ("4", "A", 300): {
        "cg": (-27.64, 242.36, 242.36),
        "cg-pal": (-27.65, 140.9, 316.11),
        "qn": (-27.64, 50.84, 48.02),
        "sd": (-27.62, 663.92, 663.92),
    },
    ("5", "B", 300): {
        "cg": (59501.43, 9501.6, 9501.6),
        "qn": (59526.91, 2945.3, 2771.5),
        "sd": (59580.50, 61352.4, 61352.4),
    },
    ("6", "sammon", 300): {
        "cg": (877.19, 1544.39, 1544.39),
        "cg-pal": (888.17, 430.49, 945.31),
        "qn": (887.76, 155.65, 155.65),
        "sd": (922.84, 9398.82, 9398.82),
    },
    ("7", "A", 1000): {
        "cg": (-91.71, 239.15, 239.15),
        "cg-pal": (-91.75, 142.1, 322.65),
        "sd": (-91.65, 564.35, 564.35),
    },
    ("8", "sammon", 1000): {
        "cg": (12544.59, 7682.4, 7682.4),
        "cg-pal": (12053.91, 928.8, 2030.85),
        "sd": (12674.16, 24551.05, 24551.05),
    },
    ("", "B", 1000): {},
}


def as_printed(energy: str, total: float, distances: Floats) -> float:
    """The paper's tables give A for one point, and of Sammon's error seemingly the numerator."""
    if energy == "A":
        return total / len(distances)
    return total * distances.sum() / distances.max() / 2 if energy == "sammon" else total


def measure(energy: str, n: int, minimizer: str, runs: int) -> tuple[float, float, float]:
    """Mean energy, evaluations and processor seconds. Every minimizer but "default" has the paper's random start."""
    distances, _ = clusters(SIZES[n], *COARSE)
    layout(distances, energy, max_evaluations=1)  # compiles the kernel
    options = {} if minimizer == "default" else {"minimizer": minimizer, "start": "random"}
    started = time.process_time()
    charts = [layout(distances, energy, seed=seed, **options) for seed in range(runs)]
    mean = np.mean([as_printed(energy, chart.energy, distances) for chart in charts])
    return mean, np.mean([chart.evaluations for chart in charts]), (time.process_time() - started) / runs


def print_table(number: str, energy: str, n: int, runs: int) -> None:
    paper = {name: Printed(*figures) for name, figures in PAPER[number, energy, n].items()}
    print(f"\n### {f'Table {number}' if number else 'Left out of the paper'}: {energy}, N = {n}, runs: {runs}\n")
    print("| Minimizer | Energy | Paper | FE = GE | Paper's FE | Paper's GE | Seconds |\n|---|--:|--:|--:|--:|--:|--:|")
    for name in ("default", "lbfgs", "cg", "cg-pal", "qn", "sd", "sdf"):
        if name == "cg-pal" and name not in paper:
            continue
        ours = ["", "", ""]
        if name != "cg-pal":
            mean, evaluations, seconds = measure(energy, n, name, runs)
            ours = [f"{mean:.6g}", f"{evaluations:,.0f}", f"{seconds:.3f}"]
        theirs = [f"{paper[name].energy:.7g}", *(f"{k:,.0f}" for k in paper[name][1:])] if name in paper else [""] * 3
        print("|", " | ".join([name, ours[0], theirs[0], ours[1], *theirs[1:], ours[2]]), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, help=f"for every table; by default {RUNS} for each N, and 1 for B at 1000")
    parser.add_argument("--sizes", type=int, nargs="+", choices=list(SIZES), default=list(SIZES))
    options = parser.parse_args()
    for number, energy, n in PAPER:
        if n in options.sizes:
            print_table(number, energy, n, options.runs or (RUNS[n] if number else 1))


if __name__ == "__main__":
    main()
