"""What every command that touches stored data does first."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from optserver.core.errors import InputError
from optserver.data_folder import data_folder
from optserver.storage.read_only import copy_for_reading
from optserver_worker.allocation import count_default_slots

if TYPE_CHECKING:
    from optserver.core.problem import Problem

Data = Annotated[
    Path | None,
    typer.Option(
        "--data", envvar="OPTSERVER_DATA", metavar="DIR", help="The data folder. [default: your user's data folder]"
    ),
]
DEFAULT_SLOTS = count_default_slots()


def set_up_django(data: Path | None, only_reads: bool = False) -> None:
    """Loads Django on a data folder, for this process and its children. Import models only after it."""
    if data is not None:
        os.environ["OPTSERVER_DATA"] = str(data.expanduser().resolve())
    if (folder := data_folder()).is_dir() and not os.access(folder, os.W_OK):
        if not only_reads:
            raise InputError(f"the data folder {folder} is read-only, so only `backup` and `export` can use it")
        os.environ["OPTSERVER_DATA"] = str(copy_for_reading(folder))
    os.environ["DJANGO_SETTINGS_MODULE"] = "optserver.settings"
    import django
    from django.core.exceptions import ImproperlyConfigured

    try:
        django.setup()
    except OSError as error:
        raise InputError(f"the data folder cannot be used: {error}") from None
    except (ImproperlyConfigured, ValueError) as error:
        raise InputError(f"{error} Check DATABASE_URL; PostgreSQL needs the extra optserver[postgres].") from None


def open_data(data: Path | None, only_reads: bool = False) -> None:
    """`set_up_django`, and then a database that is ready for this version."""
    set_up_django(data, only_reads)
    from optserver.storage.database import open_database
    from optserver.transfer import restored_secrets

    open_database()
    restored_secrets.revoke_if_due()


def show_links_left_out(file: Path, problem: "Problem") -> None:
    from optserver.formats.snapshot import describe_links_left_out

    for line in describe_links_left_out(file.parent, problem):
        typer.echo(line)
