"""The `optserver-worker` command, which is also `optserver worker`."""

import logging
import math
import os
import re
import socket
import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from optserver_worker.deadlines import Deadlines
from optserver_worker.durations import read_duration
from optserver_worker.errors import LaunchError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

MOST_SLOTS = 4096
SLURM_MARGIN = 60  # seconds before Slurm ends the job, left for the last reports


class BackendName(StrEnum):
    local = "local"
    mpi = "mpi"
    celery = "celery"
    slurm = "slurm"


SbatchOptions = Annotated[
    list[str] | None,
    typer.Option("--sbatch", metavar="OPTION", help="For slurm, as in --sbatch=--partition=cfd; may be repeated."),
]


def duration(text: str) -> float:
    if (seconds := read_duration(text)) is not None:
        return seconds
    raise typer.BadParameter(f"write it as 90s, 3h50m or 03:50:00, not '{text}'")


@app.command()
def work(
    server: Annotated[str, typer.Option(metavar="URL", help="The server's address.")],
    backend: Annotated[
        BackendName, typer.Option(help="mpi: start under mpiexec. celery: needs REDIS_URL. slurm: submits jobs.")
    ] = (BackendName.local),
    slots: Annotated[
        int, typer.Option(min=1, max=MOST_SLOTS, help="Solvers at once. With mpi: on each rank but 0.")
    ] = 1,
    sbatch: SbatchOptions = None,
    name: Annotated[str | None, typer.Option(help="Shown on the Workers page.", show_default="host name")] = None,
    tag: Annotated[list[str] | None, typer.Option(help="What this worker offers; may be repeated.")] = None,
    folder: Annotated[
        Path | None, typer.Option("--dir", help="For working folders, project files and unreported results.")
    ] = None,
    wall_time: Annotated[
        float | None,
        typer.Option(
            parser=duration, metavar="TIME", help="Leave within this time, and start nothing that would not finish."
        ),
    ] = None,
    idle_exit: Annotated[
        float | None, typer.Option(parser=duration, metavar="TIME", help="Leave after this long without work.")
    ] = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Print only warnings.")] = False,
    follow_stdin: Annotated[bool, typer.Option("--follow-stdin", help="Leave when standard input closes.")] = False,
) -> None:
    """Join a server and run its solvers. The worker token is read from OPTSERVER_TOKEN."""
    from optserver_worker import session  # `optserver --help` should not wait for it
    from optserver_worker.job import LABEL_LENGTH, MOST_TAGS

    logging.basicConfig(format="%(asctime)s worker: %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("optserver_worker").setLevel(logging.WARNING if quiet else logging.INFO)
    try:
        if sbatch and backend != BackendName.slurm:
            raise LaunchError("--sbatch goes with --backend slurm")
        tags = [part.strip() for text in tag or [] for part in text.split(",") if part.strip()]
        if len(tags) > MOST_TAGS or any(len(each) > LABEL_LENGTH for each in tags):
            raise LaunchError(f"a worker has at most {MOST_TAGS} tags, of up to {LABEL_LENGTH} characters")
        options = session.Options(
            server=server,
            backend=backend.value,
            slots=slots,
            name=name or socket.gethostname(),
            tags=tags,
            folder=folder or _default_folder(server),
            deadlines=Deadlines(wall_time or _slurm_time_left(), idle_exit or math.inf),
            follow_stdin=follow_stdin,
            sbatch_options=sbatch or [],
        )
        session.run(options)
    except (LaunchError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None


def _default_folder(server: str) -> Path:
    import platformdirs

    return platformdirs.user_state_path("optserver-worker") / re.sub(r"\W+", "-", server).strip("-")


def _slurm_time_left() -> float:
    end = os.environ.get("SLURM_JOB_END_TIME", "")
    return int(end) - time.time() - SLURM_MARGIN if end.isdigit() else math.inf
