"""Draws figures 4 to 13 of Drchal and Šnorek into docs/images, each beside energy C's map of the same data."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.maps.clusters import COARSE, RANDOMIZED, Interval, clusters, whole
from benchmarks.maps.tables import SIZES
from optserver import layout
from optserver.core.arrays import Matrix
from optserver.core.diversity import measures
from optserver.formats.map_picture import draw_map
from optserver.formats.map_table import read_rows
from optserver_examples.neat_xor import evolve

IMAGES = Path(__file__).parents[2] / "docs" / "images"
Panel = tuple[np.ndarray, Sequence[str], str]


def save(name: str, panels: list[Panel], legend: bool = False) -> None:
    figure = Figure(figsize=(3.3 * len(panels) + legend, 3.5), layout="constrained")
    for axes, panel in zip(figure.subplots(1, len(panels)), panels, strict=True):
        draw_map(axes, *panel, legend=legend and panel is panels[-1])
    figure.savefig(IMAGES / f"paper-maps-{name}.png", dpi=100)
    print(name, [title for *_, title in panels])


def cluster_panels(n: int, kind: tuple[Interval, Interval], figures: dict[str, int]) -> list[Panel]:
    """The paper's energies from its random start; C from its own."""
    distances, labels = clusters(SIZES[n], *kind)
    panels = []
    for energy in [*figures, "C"]:
        points = layout(distances, energy, start=None if energy == "C" else "random").points
        name = f"Fig. {figures[energy]}: {energy.capitalize()}" if energy in figures else energy
        title = f"{name}, {whole(points, labels).sum()} of {labels.max() + 1} whole"
        order = np.argsort(-labels, kind="stable")  # the small clusters on top
        panels.append((points[order], list(map(str, labels[order])), title))
    return panels


def measured_panel(distances: Matrix, energy: str, groups: Sequence[str], title: str) -> Panel:
    points = layout(distances, energy).points
    return points, groups, f"{title}\ntrustworthiness {measures.trustworthiness(distances, points):.2f}"


def neat_panels() -> list[Panel]:
    search = evolve.Crowding(seed=1)
    first = np.array(search.distances())
    for _ in search.generations(evolve.GENERATIONS):
        pass
    panels = []
    for energy in "BC":
        for figure, name, distances in ((11, "first", first), (12, "last", np.array(search.distances()))):
            species = measures.species(distances)
            title = f"{f'Fig. {figure}: B' if energy == 'B' else 'C'}, {name} generation, {species.max() + 1} species"
            panels.append(measured_panel(distances, energy, [str(k) if k >= 0 else "" for k in species], title))
    return panels


def main() -> None:
    save("small", cluster_panels(50, COARSE, {"A": 4, "B": 5}))
    save("coarse", cluster_panels(300, COARSE, {"A": 6, "B": 7, "sammon": 8}))
    save("randomized", cluster_panels(300, RANDOMIZED, {"A": 9, "B": 10}))
    save("neat", neat_panels())
    iris = read_rows((files("optserver_examples") / "iris" / "iris.csv").read_bytes(), scale=False)
    titles = {"B": "Fig. 13: B", "C": "C"}
    save("iris", [measured_panel(iris.population.distances(), e, iris.labels[0][1], titles[e]) for e in titles], True)


if __name__ == "__main__":
    main()
