"""Opening a data folder: one host at a time on SQLite, and migrations under a lock."""

import errno
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import BaseFileLock, FileLock, Timeout

from optserver.core.errors import InputError

MIGRATION_LOCK = 0x6F707473  # any number that every server of one PostgreSQL database agrees on
NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)
_held: list[BaseFileLock] = []  # until the process ends


def open_database() -> None:
    """Makes the database ready for this version, or says why it cannot be used."""
    with opening():
        _migrate()
        (mark := _locate_mark()).parent.mkdir(exist_ok=True)
        if not mark.exists():
            mark.touch()


def list_other_databases() -> list[Path]:
    """The marks of those that have used this data folder too, as when a command is given no DATABASE_URL."""
    own = _locate_mark()
    return sorted(set(own.parent.glob("*")) - {own})


def _locate_mark() -> Path:
    """It names no host or folder, since those differ between the users of one database."""
    return Path(settings.DATA_FOLDER, "databases", f"{connection.vendor}-{Path(connection.settings_dict['NAME']).name}")


@contextmanager
def opening() -> Iterator[None]:
    """While it is held, no other process migrates or restores the database."""
    try:
        with FileLock(settings.DATA_FOLDER / "locks" / "opening"):
            if connection.vendor == "sqlite":
                _claim_for_this_host()
            with _advisory_lock():
                yield
    except OperationalError as error:
        raise InputError(f"the database cannot be opened: {error}") from None
    except OSError as error:
        if error.errno not in NO_LOCKS:
            raise
        raise InputError(
            f"{settings.DATA_FOLDER} is on a file system that cannot lock files, so its data would not be safe; "
            "choose a folder on a local disk with --data"
        ) from None


def _claim_for_this_host() -> None:
    """SQLite shares memory between its users, so two hosts on one network folder would corrupt it."""
    folder, here = settings.DATA_FOLDER / "locks" / "hosts", socket.gethostname()
    for path in folder.glob("*@*"):
        host = path.name.partition("@")[2]
        try:
            with FileLock(path, timeout=0), suppress(FileNotFoundError):
                path.unlink()
        except Timeout:
            if host != here:
                raise InputError(
                    f"{settings.DATA_FOLDER} is in use on the host {host}, and SQLite is not safe between hosts; "
                    "choose another folder with --data, or use PostgreSQL"
                ) from None
    if not _held:
        _held.append(FileLock(folder / f"{os.getpid()}@{here}"))
        _held[0].acquire()


@contextmanager
def _advisory_lock() -> Iterator[None]:
    if connection.vendor != "postgresql":
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])


def _migrate() -> None:
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    if any(app in ("runs", "teams") for app, _ in executor.loader.applied_migrations.keys() - graph.nodes.keys()):
        raise InputError("this data was stored by a newer version of optserver; upgrade to open it")
    if executor.migration_plan(graph.leaf_nodes()):
        call_command("migrate", verbosity=0, skip_checks=True)
