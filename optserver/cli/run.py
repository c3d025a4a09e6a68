"""`optserver run`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from optserver.cli.startup import Data, open_data, show_links_left_out
from optserver.cli.transfer import is_stream, save_run
from optserver.core.errors import InputError
from optserver_worker.allocation import count_default_slots
from optserver_worker.cli import MOST_SLOTS, SbatchOptions

if TYPE_CHECKING:
    from optserver.core.problem import Problem

ProblemPath = Annotated[Path, typer.Argument(metavar="FILE", help="The problem file.", show_default=False)]
Slots = Annotated[
    int | None,
    typer.Option("--workers", min=1, max=MOST_SLOTS, help="Solvers to run at once.", show_default="as many as fit"),
]
Licences = Annotated[list[str] | None, typer.Option(metavar="NAME=SEATS", help="A licence's seats; may be repeated.")]
BackendName = Annotated[
    Literal["local", "mpi", "celery", "slurm"], typer.Option("--backend", help="Where solvers run.")
]


def run(
    file: ProblemPath,
    workers: Slots = None,
    backend: BackendName = "local",
    sbatch: SbatchOptions = None,
    licence: Licences = None,
    budget: Annotated[int | None, typer.Option(help="Solver calls in all; a larger one extends the run.")] = None,
    seed: Annotated[int | None, typer.Option(help="Gives the same designs every time.")] = None,
    algorithm: Annotated[str | None, typer.Option(help="auto, ipe or ga; or a plan: lhs, sobol, grid or oat.")] = None,
    designs: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Solve this table's designs, in place of the algorithm's.")
    ] = None,
    export: Annotated[
        Path | None, typer.Option(metavar="OUT.csv", help="Write every evaluation here; .json too.")
    ] = None,
    tables: Annotated[
        list[Path] | None, typer.Option("--from", metavar="FILE", help="Earlier results to start from, at no cost.")
    ] = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="NAME=HEADING", help="A column that a table names otherwise.")
    ] = None,
    fidelity: Annotated[str, typer.Option(metavar="LEVEL", help="The level at which --from was solved.")] = "",
    sheet: Annotated[
        Path | None, typer.Option(metavar="OUT.xlsx", help="Manual runs: write the designs to try here; .csv too.")
    ] = None,
    results: Annotated[Path | None, typer.Option(metavar="SHEET", help="Manual runs: a sheet, filled in.")] = None,
    correct: Annotated[bool, typer.Option("--correct", help="Let --results replace earlier ones.")] = False,
    new: Annotated[bool, typer.Option("--new", help="Start a new run, even if there is one to resume.")] = False,
    data: Data = None,
) -> None:
    """Run a problem to the end, or resume its run, and print the best design or the front."""
    check_export(export, ".csv", ".json")
    check_export(sheet, ".xlsx", ".csv", option="--sheet")
    protect_tables(export, {"--from": tables or [], "--designs": [designs], "--results": [results], "--sheet": [sheet]})
    open_data(data)
    from optserver.cli import hosting, manual, summary
    from optserver.cli.earlier import read_design_table, read_tables
    from optserver.coordinator import ownership
    from optserver.coordinator.file_runs import ProblemFile

    settings = given(budget=budget, seed=seed, algorithm=algorithm)
    if designs:
        if budget or algorithm:
            raise InputError(
                "--designs solves the whole table and nothing else, so it takes no --budget or --algorithm"
            )
        settings["algorithm"] = "table"
    if column and not tables and not designs:
        raise InputError("--column goes with --from or --designs")
    if fidelity and not tables:
        raise InputError("--fidelity goes with --from")
    source = ProblemFile(
        file, settings, leave_out=[*own_output_files(), *(tables or []), *filter(None, [export, designs])]
    )
    protect_tables(export, source.locate_targets())
    show_links_left_out(file, source.problem)
    source.set_licences(licence or [])
    workers = workers or choose_slots(source.problem, backend)
    earlier_files = read_tables(tables or [], column or [], source.problem, fidelity)
    planned = read_design_table(designs, column or [], source.problem) if designs else None
    earlier = None if new else source.last_run()
    if earlier and planned:
        planned.require_designs_of(earlier)
    sheet_options = manual.SheetOptions(sheet, results, correct)
    sheet_options.check(source.problem, has_run=earlier is not None)
    hosting.check_backend(backend, sbatch or [], source.problem, earlier)
    current = earlier or source.new_run()
    with ownership.owning(current):
        for earlier_file in earlier_files:
            earlier_file.add_to(current)
        source.go_on(current)
        if planned is not None:
            planned.add_to(current)
        if source.problem.is_manual:
            manual.take_turn(current, sheet_options)
        else:
            summary.show_start(current, resumed=earlier is not None, slots=workers)
            finished = hosting.run_to_the_end(current, backend, workers, sbatch or [])
    current.refresh_from_db()
    if export is not None:
        save_run(export, current)
    summary.show_end(current)
    if source.problem.is_manual:
        manual.show_waiting(current, sheet_options)
        raise typer.Exit(1 if current.state == current.State.FAILED else 0)
    raise typer.Exit(0 if finished and current.state == current.State.FINISHED else 1)


def choose_slots(problem: "Problem", backend: str) -> int:
    return min(count_default_slots(backend, (problem.solver and problem.solver.resources.cores) or 1), MOST_SLOTS)


def given(**options: object) -> dict[str, object]:
    """The options that the user set, which replace the problem file's keys."""
    return {key: value for key, value in options.items() if value is not None}


def check_export(export: Path | None, *suffixes: str, option: str = "--export") -> None:
    """Before any solver runs, since afterwards would be too late."""
    if export is None:
        return
    if export.suffix.lower() not in ("", *suffixes):  # without one it may be a pipe
        raise InputError(f"{option}: {export} should end in {' or '.join(suffixes)}")
    if export.is_dir() or not os.access(export if is_stream(export) else export.parent, os.W_OK):
        raise InputError(f"{option}: {export} cannot be written")


def protect_tables(export: Path | None, tables: Mapping[str, Sequence[Path | None]]) -> None:
    """An export lacks a table's text, and its rows that were left out. Only an earlier export may give way to it."""
    from optserver.formats.snapshot import is_export

    if export is None or is_stream(export) or (export.exists() and is_export(export)):
        return
    for option, paths in tables.items():
        if any(path and path.resolve() == export.resolve() for path in paths):
            raise InputError(f"--export: {export} is also the table of {option}; choose another name")


def own_output_files() -> list[Path]:
    """Where this command's output is redirected to, which is no part of the problem."""
    import psutil

    return [Path(file.path) for file in psutil.Process().open_files() if file.fd in (1, 2)]
