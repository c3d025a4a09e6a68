"""`optserver study`."""

from pathlib import Path
from typing import Annotated

import typer

from optserver.cli.run import (
    BackendName,
    Licences,
    ProblemPath,
    Slots,
    check_export,
    choose_slots,
    given,
    own_output_files,
    protect_tables,
)
from optserver.cli.startup import Data, open_data, show_links_left_out
from optserver.cli.transfer import save
from optserver_worker.cli import SbatchOptions


def study(
    file: ProblemPath,
    vary: Annotated[
        list[str] | None, typer.Option(metavar="KEY=A,B", help="A key of [run] and its values. Repeat it for a grid.")
    ] = None,
    seeds: Annotated[int | None, typer.Option(help="Runs of each variant; more add to a study. [default: 5]")] = None,
    workers: Slots = None,
    backend: BackendName = "local",
    sbatch: SbatchOptions = None,
    licence: Licences = None,
    budget: Annotated[int | None, typer.Option(help="Solver calls of each run; a larger one extends them.")] = None,
    algorithm: Annotated[str | None, typer.Option(help="auto, ipe or ga.")] = None,
    export: Annotated[
        Path | None, typer.Option(metavar="OUT.csv", help="Write the median and quartile curves.")
    ] = None,
    new: Annotated[bool, typer.Option("--new", help="Start a new study, even if there is one to resume.")] = False,
    data: Data = None,
) -> None:
    """Repeat a problem over seeds and a grid of settings, or resume that study, and compare the settings."""
    check_export(export, ".csv")
    open_data(data)
    from optserver.cli import hosting, study_summary
    from optserver.coordinator import ownership
    from optserver.coordinator.file_runs import ProblemFile
    from optserver.coordinator.file_studies import StudyFile
    from optserver.coordinator.studies import StudySettings
    from optserver.core.study_grid import read_grid
    from optserver.findings import study_findings

    settings = given(budget=budget, algorithm=algorithm)
    plan = StudySettings.from_dict(given(grid=read_grid(vary or []), seeds=seeds))
    problem_file = ProblemFile(file, settings, leave_out=[*own_output_files(), *filter(None, [export])])
    protect_tables(export, problem_file.locate_targets())
    show_links_left_out(file, problem_file.problem)
    problem_file.set_licences(licence or [])
    workers = workers or choose_slots(problem_file.problem, backend)
    source = StudyFile(problem_file, plan)
    earlier = None if new else source.last_study()
    hosting.check_backend(backend, sbatch or [], problem_file.problem, earlier)
    current = earlier or source.new_study()
    with ownership.owning(current):
        source.go_on(current)
        study_summary.show_start(current, resumed=earlier is not None)
        finished = hosting.run_to_the_end(current, backend, workers, sbatch or [])
    found = study_findings.findings(current)
    if export is not None:
        save(export, [study_findings.as_csv(found).encode()])
    study_summary.show_end(current, found)
    raise typer.Exit(0 if finished and found.state == "finished" else 1)
