"""Draws the finished two-point runs, as figures 6 and 7 of Giotis et al. do, and prints the numbers of the docs.

python -m benchmarks.two_point.figures [ARCHIVE.zip]
"""

import argparse
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import moocore
import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.paper_experiments.figures import COLOURS, PLAIN
from optserver import Problem
from optserver.core.arrays import Floats, Ints
from optserver.core.front import on_front
from optserver.formats.archive import ArchiveReader, EvaluationRecord, member

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "two_point"
COLOUR = {"ga": PLAIN, "ipe": COLOURS[0], "auto": COLOURS[1]}
MARGIN = 1.1  # the reference point lies this far beyond the worst values on the runs' common front


@dataclass(frozen=True)
class Run:
    algorithm: str
    evaluations: list[EvaluationRecord]
    objectives: Floats  # (evaluations, 2); infinite for a failure

    def front(self) -> Ints:
        """Rows, from the best at high lift to the best in transonic flow."""
        rows = np.flatnonzero(on_front(self.objectives, np.isfinite(self.objectives[:, 0])))
        return rows[self.objectives[rows, 0].argsort()]

    def hypervolumes(self, reference: Floats) -> Floats:
        """(evaluations,): after each one, as a share of the box between the reference point and no error at all."""
        scaled = np.minimum(self.objectives / reference, 1)
        return np.array([moocore.hypervolume(scaled[:n], ref=[1, 1]) for n in range(1, len(scaled) + 1)])


def read_runs(path: Path) -> dict[str, Run]:
    runs = {}
    with path.open("rb") as file:
        archive = ArchiveReader(file)
        for number in archive.project.runs:
            algorithm = archive.run(number).definition["run"].get("algorithm", "auto")
            rows = [row for row, _ in archive.records(EvaluationRecord, member(number, "evaluations.jsonl"))]
            runs[algorithm] = Run(algorithm, rows, np.array([row.values or [np.inf, np.inf] for row in rows]))
    return runs


def side_by_side(count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(10, 3.9), layout="constrained")
    with rc_context({"axes.spines.top": False, "axes.spines.right": False}):
        return figure, list(figure.subplots(1, count))


def profile(runs: dict[str, Run]) -> Figure:
    figure, panels = side_by_side(len(runs))
    for axes, run in zip(panels, runs.values(), strict=True):
        generations = np.array([row.generation for row in run.evaluations])
        solved, failed = np.bincount(generations), np.bincount(generations, np.isinf(run.objectives[:, 0]))
        axes.bar(range(len(solved)), solved - failed, color=COLOURS[0], label="succeeded")
        axes.bar(range(len(solved)), failed, bottom=solved - failed, color=COLOURS[1], label="failed")
        axes.set(title=run.algorithm, xlabel="Generation", xlim=(0.3, len(solved) - 0.3), ylim=(0, 52))
        shares = (f"{np.isinf(part[:, 0]).mean():.1%}" for part in np.split(run.objectives, [50, 100]))
        print(run.algorithm, "failed among the first 50, the next 50 and the rest:", *shares)
        print("  ", dict(Counter(row.reason for row in run.evaluations if row.reason)))
    panels[0].set(ylabel="Exact evaluations")
    panels[-1].legend(frameon=False)
    return figure


def fronts(runs: dict[str, Run]) -> Figure:
    figure, (plane, growth) = side_by_side(2)
    everything = np.vstack([run.objectives[run.front()] for run in runs.values()])
    reference = MARGIN * moocore.filter_dominated(everything).max(axis=0)
    for name, run in runs.items():
        label = f"{name}, {len(run.evaluations):,} evaluations"
        plane.plot(*run.objectives[run.front()].T, "o", markersize=3.5, color=COLOUR[name], label=label)
        volumes = run.hypervolumes(reference)
        growth.step(np.arange(1, len(volumes) + 1), volumes, where="post", color=COLOUR[name])
    growth.axhline(runs["ga"].hypervolumes(reference)[-1], color=PLAIN, linestyle=":", linewidth=1)
    plane.set(title="Fronts", xlabel="Pressure error at high lift", ylabel="Pressure error in transonic flow")
    plane.set(xlim=(0, None), ylim=(0, None))
    plane.legend(frameon=False)
    growth.set(title="Hypervolume", xlabel="Exact evaluations", xscale="log", xlim=(10, None))
    baseline = runs["auto"].objectives[0]
    for point in (reference, baseline, np.array([1.0, 0.3])):
        _print_race(runs, point)
    return figure


def _print_race(runs: dict[str, Run], reference: Floats) -> None:
    print("reference point", reference.round(4))
    volumes = {name: run.hypervolumes(reference) for name, run in runs.items()}
    print(f"  ga passes ipe's final after {np.searchsorted(volumes['ga'], volumes['ipe'][-1]) + 1}")
    for name, volume in volumes.items():
        reached = np.flatnonzero(volume >= volumes["ga"][-1])
        when = f"after {reached[0] + 1}" if len(reached) else "never"
        print(f"  {name}: {volume[99]:.3f} at 100, {volume[-1]:.3f} at the end; ga's final {when}", end="; ")
        print(len(runs[name].front()), "on the front")


def designs(runs: dict[str, Run]) -> Figure:
    """Both ends of `auto`'s front, and the design nearest to its corner."""
    figure, (shapes, *pressures) = side_by_side(3)
    run, objectives = runs["auto"], Problem.load(EXAMPLE / "problem.toml").objectives
    front = run.front()
    knee = front[np.linalg.norm(run.objectives[front] / run.objectives[front].max(axis=0), axis=1).argmin()]
    chosen = {"best at high lift": front[0], "compromise": knee, "best in transonic flow": front[-1]}
    for place, ((label, row), colour) in enumerate(zip(chosen.items(), COLOURS, strict=False)):
        outputs = run.evaluations[row].outputs
        shapes.plot(outputs["shape"]["x"], np.array(outputs["shape"]["y"]) - 0.35 * place, color=colour)
        shapes.text(0, 0.14 - 0.35 * place, label, color=colour)
        for axes, objective in zip(pressures, objectives, strict=True):
            axes.plot(outputs[objective.curve]["x"], outputs[objective.curve]["y"], color=colour, linewidth=1.2)
    shapes.set(aspect="equal", ylim=(-0.85, 0.25))
    shapes.axis("off")
    for axes, objective, title in zip(pressures, objectives, ("Mach 0.2, 10.8°", "Mach 0.77, 1°"), strict=True):
        axes.plot(objective.target.x, objective.target.y, "k.", markersize=3, label="target")
        axes.set(title=title, xlabel="x / chord", ylabel="Pressure coefficient")
        axes.invert_yaxis()
        axes.legend(frameon=False)
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Draw the plots of docs/benchmarks/two-point.md.")
    parser.add_argument("archive", nargs="?", type=Path, default=EXAMPLE / "finished.zip")
    finished = read_runs(parser.parse_args().archive)
    for draw in (profile, fronts, designs):
        draw(finished).savefig(ROOT / "docs" / "images" / f"two-point-{draw.__name__}.png", dpi=110)
