"""The `optserver` command. Its commands import what is heavy only when they run, so that --help is quick."""

import atexit
import gc
import io
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from optserver.cli import check, run, serve, transfer
from optserver.cli.airfoil import airfoil
from optserver.cli.map import map_table
from optserver.cli.password import reset_password
from optserver.cli.study import study
from optserver.core.errors import InputError
from optserver_worker.cli import work

GC_THRESHOLD = 20_000  # new objects between two collections


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        # By default, the collector takes a fifth of a short command's time: while it imports, and as it exits.
        gc.set_threshold(GC_THRESHOLD)
        atexit.register(gc.freeze)
        if isinstance(sys.stdout, io.TextIOWrapper):  # names may be in a script that the locale lacks
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except Exception as error:
            if not (cause := _explain(error)):
                raise
            typer.echo(f"Error: {cause}", err=True)
            raise typer.Exit(2) from None


def _explain(error: Exception) -> str:
    """What the user or the machine did wrong. A fault of the program itself gets no words, and keeps its traceback."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and not isinstance(error, BrokenPipeError):
        return ": ".join(map(str, filter(None, [error.filename, error.strerror or error])))
    if (db := sys.modules.get("django.db")) and type(error) in (
        db.DatabaseError,
        db.OperationalError,
        db.InterfaceError,
    ):
        return f"the database cannot be used: {error}"
    return ""


app = typer.Typer(
    cls=_Commands,
    help="Optimization for solvers that are slow and often fail.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"optserver {version('optserver')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


app.command(short_help="Start the dashboard, and print where to log in.")(serve.serve)
app.command(short_help="Run a problem file to the end, or resume its run.")(run.run)
app.command(short_help="Repeat a problem over seeds and settings.")(study)
app.command(short_help="Validate a problem file, and solve one design.")(check.check)
app.command("map", short_help="Map a table's rows, or a distance matrix.")(map_table)
app.command(short_help="Make a pressure target from an airfoil.")(airfoil)
app.command("worker")(work)
app.command(short_help="Save a project, or a run's evaluations.")(transfer.export)
app.command("import")(transfer.import_project)
app.command(short_help="Copy all of a server's data into one file.")(transfer.backup)
app.command(short_help="Put a backup into an empty data folder.")(transfer.restore)
app.command()(reset_password)
app.command(short_help="Advance runs, beside web processes of your own.")(serve.coordinator)
