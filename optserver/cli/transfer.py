"""`optserver export`, `import`, `backup` and `restore`."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from optserver.cli.startup import Data, open_data, set_up_django
from optserver.core.errors import InputError, naming

if TYPE_CHECKING:
    from optserver.runs.models import Project, Run
    from optserver.teams.models import Team

STANDARD_OUTPUT = Path("/dev/stdout")
SCRATCH_PREFIX = ".optserver-"
ZipPath = Annotated[Path, typer.Argument(metavar="FILE.zip", show_default=False)]


def export(
    project: Annotated[str, typer.Argument(help="Its name, its id, or the problem file that you ran.")],
    out: Annotated[Path, typer.Argument(help="A .zip for the whole project; a .csv or .json for one run.")],
    run: Annotated[int | None, typer.Option(min=1, max=2**31, help="The run's number. [default: the latest]")] = None,
    data: Data = None,
) -> None:
    """Write a project as an archive that another server imports, or a run's evaluations."""
    if out.suffix.lower() not in (".zip", ".csv", ".json") or (run and out.suffix.lower() == ".zip"):
        raise InputError(f"{out}: name it .zip for the whole project, or .csv or .json for one run")
    open_data(data, only_reads=True)
    from optserver.transfer import archive_export

    found = _project(project)
    if out.suffix.lower() == ".zip":
        save(out, archive_export.write_archive(found))
    else:
        save_run(out, find_run(found, run))
    typer.echo(f"Wrote {out}")


def import_project(
    file: ZipPath,
    team: Annotated[str | None, typer.Option(help="Its name or id. [default: the only team]")] = None,
    data: Data = None,
) -> None:
    """Add an exported project. Its solver runs on your workers once a run is resumed, so import only what you trust."""
    with _reading(file) as archive:
        open_data(data)
        from django.db import transaction

        from optserver.teams.models import Team
        from optserver.transfer.archive_import import read_archive

        # A refusal takes back a first team. Where there are teams, a server may be waiting to write.
        with nullcontext() if Team.objects.exists() else transaction.atomic():
            chosen = _team(team)
            with naming(file):
                project = read_archive(archive, chosen, None)
    typer.echo(f"Imported '{project}' into the team '{chosen}' as project {project.pk}; runs: {project.runs.count()}")


def backup(file: ZipPath, data: Data = None) -> None:
    """Copy a server's database, files and secret key into one file, while it runs."""
    set_up_django(data, only_reads=True)
    from optserver.transfer.backup import write_backup

    save(file, write_backup(), private=True)
    typer.echo(f"Wrote {file}. It holds the server's secret key and every team's data.")


def restore(
    file: ZipPath,
    keep_tokens: Annotated[
        bool, typer.Option("--keep-tokens", help="Let its tokens, links and logins work, also any revoked since.")
    ] = False,
    data: Data = None,
) -> None:
    """Put a backup into an empty data folder and, with DATABASE_URL, an empty database."""
    with _reading(file) as saved:
        set_up_django(data)
        from django.conf import settings

        from optserver.transfer import backup, restored_secrets

        with naming(file):
            backup.restore(saved, keep_tokens)
    secrets = restored_secrets.describe_all()
    if not keep_tokens:
        open_data(data)  # which revokes them
    typer.echo(f"Restored into {settings.DATA_FOLDER}. Start the server to go on with its runs.")
    typer.echo("Accounts, passwords and roles are as they were when the backup was taken.")
    if secrets and keep_tokens:
        typer.echo("\n  ".join(["These tokens and links work, even if you have revoked them since:", *secrets]))
    elif secrets:
        typer.echo(
            "\n  ".join(["These no longer work, since the backup cannot know which you revoked later:", *secrets])
        )
        typer.echo("Make new ones in the dashboard, or restore again with --keep-tokens.")


def save_run(path: Path, run: "Run") -> None:
    from optserver.transfer import exports

    chunks = exports.as_json(run) if path.suffix.lower() == ".json" else exports.as_csv(run)
    save(path, map(str.encode, chunks))


def is_stream(path: Path) -> bool:
    """A pipe, or /dev/stdout even where that leads to a file, such as a batch job's log."""
    return path == STANDARD_OUTPUT or (path.exists() and not path.is_file())


def save(path: Path, chunks: Iterable[bytes], private: bool = False) -> None:
    """Whole or not at all: a failure leaves the file that was there."""
    try:
        if is_stream(path):
            with os.fdopen(os.dup(1), "wb") if path == STANDARD_OUTPUT else path.open("wb") as stream:
                stream.writelines(chunks)
            return
        target = path.resolve()
        with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=target.parent) as scratch:
            (draft := Path(scratch, "draft")).touch(0o600 if private else 0o666)
            with draft.open("wb") as out:
                out.writelines(chunks)
                out.flush()
                os.fsync(out.fileno())
            draft.replace(target)
    except OSError as error:
        is_ours = not error.filename or SCRATCH_PREFIX in str(error.filename)  # else it names a file that was read
        raise InputError(f"{path} cannot be written: {error.strerror if is_ours else error}") from None


def _reading(path: Path) -> IO[bytes]:
    try:
        return path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _project(given: str) -> "Project":
    from optserver.coordinator.file_runs import source_of
    from optserver.runs.models import Project

    known = list(Project.objects.filter(deleted_at=None).defer("definition", "files"))
    source = source_of(Path(given))
    found = [p for p in known if given in (p.name, str(p.pk)) or p.source == source]
    if len(found) != 1:
        cause = (
            f"{len(found)} projects are called '{given}'; give an id" if found else f"no project is called '{given}'"
        )
        raise InputError("\n  ".join([cause, *(f"{p.pk}  {p.name}" for p in (found or known)[:30])]))
    return found[0]


def find_run(project: "Project", number: int | None) -> "Run":
    runs = project.runs.outside_the_bin()
    if run := (runs.filter(number=number) if number else runs.filter(is_trial=False).order_by("-number")).first():
        return run
    raise InputError(f"'{project}' has no run {number or 'yet'}")


def _team(given: str | None) -> "Team":
    from optserver.coordinator.file_runs import command_line_team
    from optserver.teams.models import Team

    known = list(Team.objects.all())
    if not known and given is None:
        return command_line_team()
    found = [team for team in known if given in (None, team.name, str(team.pk))]
    if len(found) != 1:
        raise InputError(
            "\n  ".join(["--team: give one of these, by name or id", *(f"{t.pk}  {t}" for t in known[:30])])
        )
    return found[0]
