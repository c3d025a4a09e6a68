"""A whole server as one file, taken while it runs, and put back into an empty data folder."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from optserver.core.errors import InputError
from optserver.formats.archive import require_known_format
from optserver.formats.zip_file import ZipReader, file_chunks, write_zip
from optserver.runs import unused_files
from optserver.storage.database import list_other_databases, opening
from optserver.transfer import restored_secrets

FORMAT = 1
INDEX = "optserver-backup.json"
DATABASE = "database"
# All else in a data folder is scratch. An owner's lock file is what shows a restored `optserver run` to have died.
_KEPT = re.compile(r"secret-key|files/[0-9a-f]{2}/[0-9a-f]{64}|locks/[0-9a-f-]{36}\.owner")
_ENGINES = {"sqlite": "SQLite; unset DATABASE_URL", "postgresql": "PostgreSQL; set DATABASE_URL to an empty database"}


def write_backup() -> Iterator[bytes]:
    """Changes nothing, and migrates nothing, so it is the step to take before an upgrade."""
    with opening():
        if not _has_data():
            raise InputError(f"there is nothing to back up in {settings.DATA_FOLDER}; check --data and DATABASE_URL")
        if not os.environ.get("DATABASE_URL") and (others := list_other_databases()):
            raise InputError(
                f"two databases have used {settings.DATA_FOLDER}; set DATABASE_URL to the server's, "
                f"or delete {others[0]} if you no longer use that one"
            )
        index = {
            "format": FORMAT,
            "version": version("optserver"),
            "created_at": timezone.now().isoformat(),
            "engine": connection.vendor,
            "migrations": sorted(MigrationRecorder(connection).applied_migrations()),
        }
    return write_zip(_members(index))


def _members(index: dict[str, Any]) -> Iterator[tuple[str, Iterable[bytes]]]:
    folder = settings.DATA_FOLDER
    yield INDEX, [json.dumps(index).encode()]
    with unused_files.held():
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            _dump(dump := Path(scratch, DATABASE))
            yield DATABASE, file_chunks(dump.open("rb"))
        # A file is stored before any row names it, so listing them after the dump misses none.
        for path in (folder / "secret-key", *folder.glob("files/*/*"), *folder.glob("locks/*.owner")):
            if _KEPT.fullmatch(name := path.relative_to(folder).as_posix()) and path.is_file():
                yield name, file_chunks(path.open("rb"))


def restore(file: IO[bytes], keep_tokens: bool) -> None:
    """Overwrites no data. The database comes last, so a restore that was cut short can be run again."""
    backup = ZipReader(file, "a backup", INDEX)
    _require_fitting(backup.read(INDEX))
    folder = settings.DATA_FOLDER
    with opening(), tempfile.TemporaryDirectory(dir=folder) as scratch:
        if _has_data():
            place = folder if connection.vendor == "sqlite" else "the database of DATABASE_URL"
            raise InputError(f"cannot be restored over the data in {place}; choose an empty one")
        dump = _unpack(backup, DATABASE, Path(scratch))
        for name in filter(_KEPT.fullmatch, backup.names()):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            _unpack(backup, name, Path(scratch)).replace(folder / name)
        restored_secrets.set_due(not keep_tokens)
        _load(dump)


def _require_fitting(index: bytes) -> None:
    require_known_format(index, FORMAT)
    try:
        described = json.loads(index)
        advice, applied = _ENGINES[described["engine"]], {(app, name) for app, name in described["migrations"]}
    except (KeyError, TypeError, ValueError):
        raise InputError(f"is damaged: {INDEX} does not describe its database") from None
    if applied - MigrationLoader(None).disk_migrations.keys():
        raise InputError("was made by a newer version of optserver; upgrade to restore it")
    if described["engine"] != connection.vendor:
        raise InputError(f"is a backup of {advice}. To change databases, export and import each project")


def _has_data() -> bool:
    return bool(connection.introspection.table_names())


def _unpack(backup: ZipReader, name: str, scratch: Path) -> Path:
    with tempfile.NamedTemporaryFile(dir=scratch, delete=False) as draft:
        draft.writelines(backup.chunks(name))
        draft.flush()
        os.fsync(draft.fileno())
    return Path(draft.name)


def _dump(path: Path) -> None:
    if connection.vendor == "sqlite":
        _copy_sqlite(connection.settings_dict["NAME"], path)
    else:
        _postgres("pg_dump", "--format=custom", "--compress=0", f"--file={path}")


def _load(path: Path) -> None:
    if connection.vendor == "sqlite":
        connection.close()
        _copy_sqlite(path, connection.settings_dict["NAME"])
    else:
        _postgres("pg_restore", "--single-transaction", "--no-owner", "--no-privileges", str(path))


def _copy_sqlite(source: Path | str, target: Path | str) -> None:
    """One transaction on either side. In WAL mode it holds up no writer of the source."""
    try:
        with closing(sqlite3.connect(source, timeout=60)) as old, closing(sqlite3.connect(target)) as new:
            old.backup(new)
    except sqlite3.Error as error:
        raise InputError(f"the database cannot be copied: {error}") from None


def _postgres(program: str, *arguments: str) -> None:
    from psycopg.conninfo import make_conninfo
    from psycopg.pq import Conninfo

    if not shutil.which(program):
        raise InputError(f"{program} is not on PATH; install PostgreSQL's client programs, of the server's version")
    known = {option.keyword.decode() for option in Conninfo.get_defaults()}
    parameters = {key: value for key, value in connection.get_connection_params().items() if key in known}
    password = {"PGPASSWORD": parameters.pop("password")} if "password" in parameters else {}  # kept out of `ps`
    command = [program, "--no-password", f"--dbname={make_conninfo(**parameters)}", *arguments]
    done = subprocess.run(command, env=os.environ | password, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise InputError(f"{program} failed: {done.stderr.strip()}")
