"""`optserver run --from` and `--designs`: tables of earlier results, and of designs to solve."""

from dataclasses import dataclass
from pathlib import Path

import typer

from optserver.core.arrays import Floats
from optserver.core.errors import InputError, naming
from optserver.core.fidelities import FIDELITY
from optserver.core.problem import Problem
from optserver.formats.design_table import read_designs
from optserver.formats.earlier_results import EarlierResults, read_results
from optserver.formats.problem_file import read_file
from optserver.formats.result_columns import find_columns, parse_choices
from optserver.runs import steering
from optserver.runs.models import Evaluation, Run
from optserver.runs.models.evaluation import pack
from optserver.transfer import imports


@dataclass(frozen=True)
class EarlierFile:
    path: Path
    results: EarlierResults

    def add_to(self, run: Run) -> None:
        added = imports.add_to(run, self.results)
        known = len(self.results) - added
        if added:
            failed, had = f" ({self.results.failed:,} failed)", f", of which the run had {known:,}" if known else ""
            typer.echo(
                f"From {self.path}: {len(self.results):,} earlier results{failed * bool(self.results.failed)}{had}."
            )
        else:
            typer.echo(f"From {self.path}: the run already has all {known:,} designs.")
        for note in self.results.notes + imports.describe_conflicts(run, self.results, added):
            typer.echo(f"  {note}")


@dataclass(frozen=True)
class DesignFile:
    path: Path
    points: Floats

    def require_designs_of(self, run: Run) -> None:
        """Or the run would solve rows that were deleted, and give another table's best design as this one's."""
        listed = set(map(pack, self.points))
        planned = run.evaluations.filter(origin=Evaluation.Origin.USER, requested=False).order_by("number")
        rows = planned.values_list("number", "suggested", "point")
        if lacking := [number for number, suggested, point in rows if bytes(suggested or point) not in listed]:
            raise InputError(
                f"{self.path} lacks {len(lacking):,} of the designs that its run was given, such as evaluation "
                f"{lacking[0]}. Keep those rows to go on with the run, or add --new to start another."
            )

    def add_to(self, run: Run) -> None:
        known = len(self.points) - steering.add_table(run, self.points)
        repeats = f", of which {known:,} are listed twice or already in the run" if known else ""
        typer.echo(f"From {self.path}: {len(self.points):,} designs{repeats}.", err=True)


def read_design_table(path: Path, columns: list[str], problem: Problem) -> DesignFile:
    """Of `columns`, which read NAME=HEADING, those for outputs are left to `--from`."""
    outputs = {*problem.output_names, *problem.solver_outputs}
    chosen = {name: heading for name, heading in parse_choices(columns).items() if name not in outputs}
    with naming(path):
        return DesignFile(path, read_designs(read_file(path), problem, chosen))


def read_tables(paths: list[Path], columns: list[str], problem: Problem, fidelity: str) -> list[EarlierFile]:
    """`columns` read NAME=HEADING."""
    chosen = parse_choices(columns)
    return [_read(path, chosen, problem, fidelity) for path in paths]


def _read(path: Path, chosen: dict[str, str], problem: Problem, fidelity: str) -> EarlierFile:
    hint = ""
    try:
        columns = find_columns(read_file(path), problem, chosen)
        hint = ". Choose one with --column NAME=HEADING" if columns.doubts.keys() - columns.found else ""
        return EarlierFile(path, read_results(columns, problem, fidelity))
    except InputError as error:
        hint = ". Name it with --fidelity" if error.mistakes[0].place == (FIDELITY,) and not fidelity else hint
        raise InputError(f"{path}: {error}{hint}") from None
