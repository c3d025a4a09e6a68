"""`optserver run` for a manual run: it takes results, suggests the next designs, and ends."""

from dataclasses import dataclass
from pathlib import Path

import typer

from optserver.cli import summary
from optserver.cli.transfer import is_stream, save
from optserver.coordinator.loop import Coordinator
from optserver.core.errors import InputError, naming
from optserver.core.problem import Problem
from optserver.formats.problem_file import read_file
from optserver.runs import events, experiments, lifecycle
from optserver.runs.models import Run
from optserver.transfer import sheets

SHOWN_DESIGNS = 50
WAITS = "It waits for results."


@dataclass(frozen=True)
class SheetOptions:
    sheet: Path | None
    results: Path | None
    correct: bool

    def check(self, problem: Problem, has_run: bool) -> None:
        if (self.sheet or self.results) and not problem.is_manual:
            raise InputError("--sheet and --results are for a problem with manual = true under [solver]")
        if self.results and not has_run:
            raise InputError(
                "--results: there is no run to go on with; give the --data, --seed and --algorithm of the sheet's run, "
                "or start a new one from earlier results with --from"
            )
        if self.correct and not self.results:
            raise InputError("--correct goes with --results")
        if self.sheet and self.sheet.exists() and not is_stream(self.sheet):
            raise InputError(f"--sheet: {self.sheet} exists, and may hold results; choose a new name")


def take_turn(run: Run, options: SheetOptions) -> None:
    """Call it while the command owns the run."""
    if options.results:
        with naming(options.results):
            receipt = sheets.enter_sheet(run, read_file(options.results), None, options.correct)
        typer.echo("\n".join([str(receipt), *receipt.warnings]), err=True)
    coordinator, cursor = Coordinator(only={run.pk}), -1
    while cursor < (cursor := events.cursor(run.pk)):
        coordinator.tick()
        coordinator.tick()  # a step that finds no new design leaves no event, and only the next one ends the run
    lifecycle.pause(run, WAITS)


def show_waiting(run: Run, options: SheetOptions) -> None:
    designs = sheets.list_designs(run, experiments.find_waiting(run))
    if not designs:
        return
    if options.sheet:
        save(options.sheet, [sheets.write_sheet(run, options.sheet.suffix.lower() or ".csv")])
        typer.echo(f"Fill in {options.sheet}, and hand it back with --results. Designs: {len(designs):,}.", err=True)
        return
    names = [variable.name for variable in run.problem.variables]
    typer.echo(f"\nDesigns that wait for a result: {len(designs):,}")
    rows = [[number, *(str(design.get(name, "")) for name in names)] for number, design in designs[:SHOWN_DESIGNS]]
    summary.show_table([["id", *names], *rows])
    typer.echo("Write them to a sheet with --sheet OUT.xlsx, fill it in, and hand it back with --results.")
