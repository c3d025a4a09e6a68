"""The `optserver` command. Its commands import what is heavy only when they run, so that --help is quick."""

import atexit
import gc
from typing import Any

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
        try:
            return super().invoke(ctx)
        except InputError as error:
            typer.echo(f"Error: {error}", err=True)
            raise typer.Exit(2) from None


app = typer.Typer(
    cls=_Commands,
    help="Optimization for solvers that are slow and often fail.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(serve.serve)
app.command()(run.run)
app.command()(study)
app.command()(check.check)
app.command("map")(map_table)
app.command()(airfoil)
app.command("worker")(work)
app.command()(transfer.export)
app.command("import")(transfer.import_project)
app.command()(transfer.backup)
app.command()(transfer.restore)
app.command()(reset_password)
app.command()(serve.coordinator)
