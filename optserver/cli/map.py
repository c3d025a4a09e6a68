"""`optserver map`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from optserver.core.errors import InputError, naming

if TYPE_CHECKING:
    from optserver.core.arrays import Ints
    from optserver.formats.map_table import MapTable

KINDS = ("csv", "png", "svg")


def map_table(
    table: Annotated[Path, typer.Argument(help="CSV or xlsx: a row for each point.")],
    out: Annotated[Path, typer.Option(help="The map: a .csv, .png or .svg file.")],
    energy: Annotated[str, typer.Option(help="A, B, C or sammon.")] = "C",
    distances: Annotated[bool, typer.Option("--distances", help="The table is a distance matrix (also .npy).")] = False,
    label: Annotated[
        list[str] | None, typer.Option(help="A column to carry along and colour by, not to measure. Repeatable.")
    ] = None,
    scale: Annotated[bool, typer.Option(help="Scale each column to its range.")] = True,
    minimizer: Annotated[str, typer.Option(help="lbfgs, cg, qn, sd or sdf.")] = "lbfgs",
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Map a table's rows, or a distance matrix, in two dimensions."""
    kind = out.suffix[1:].lower()
    if kind not in KINDS:
        raise InputError(f"--out {out}: the name must end in .csv, .png or .svg")
    if out.resolve() == table.resolve():
        raise InputError(f"--out {out}: that is the table itself; choose another name")
    if not out.parent.is_dir():
        raise InputError(f"--out {out}: there is no folder {out.parent}")

    from optserver.core.diversity import measures
    from optserver.core.diversity.layout import layout
    from optserver.formats.map_table import write_map

    read = _read(table, distances, label or [], scale)
    matrix, energy = read.population.distances(), energy.upper() if len(energy) == 1 else energy.lower()
    points, clusters = layout(matrix, energy, minimizer, seed).points, measures.species(matrix)
    verdict = f"Energy {energy}, trustworthiness {measures.trustworthiness(matrix, points):.3f}"
    if kind == "csv":
        content = write_map(read.labels, points).encode()
    else:
        from optserver.formats.map_picture import write_picture

        content = write_picture(points, _groups(read, label or [], clusters), _names(read), verdict, kind)
    try:
        out.write_bytes(content)
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}") from None
    typer.echo(f"{read.note}\n{verdict}. Clusters found: {clusters.max() + 1}.\nWrote {out}.")


def _read(table: Path, distances: bool, labels: list[str], scale: bool) -> "MapTable":
    from optserver.formats import map_table, matrix_file
    from optserver.formats.problem_file import read_file

    with naming(table):
        if not distances:
            return map_table.read_rows(read_file(table), labels, scale)
        is_array = table.suffix.lower() == ".npy"
        return matrix_file.open_array(table) if is_array else matrix_file.read_distances(read_file(table), labels)


def _groups(read: "MapTable", asked: list[str], clusters: "Ints") -> list[str]:
    """What colours a picture: the label asked for, else the first that groups the rows, else the clusters found."""
    from optserver.formats.cells import fold

    named = [values for name in asked for heading, values in read.labels if fold(heading) == fold(name)]
    grouping = [values for _, values in read.labels if 1 < len(set(values)) <= len(values) / 2]
    return [*named, *grouping, [f"found cluster {number + 1}" if number >= 0 else "" for number in clusters]][0]


def _names(read: "MapTable") -> list[str]:
    """What is written beside the points: the first label in which most rows differ, such as a matrix's names."""
    from optserver.formats.cells import is_number

    texts = (values for _, values in read.labels if all(value.isdecimal() or not is_number(value) for value in values))
    return next((values for values in texts if len(set(values)) > len(values) / 2), [])
