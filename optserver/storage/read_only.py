"""Reading a data folder that cannot be written, such as a snapshot of a disk."""

import atexit
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from optserver.data_folder import DATABASE_FILE


def copy_for_reading(folder: Path) -> Path:
    """A writable data folder with the same content, which lasts as long as the process. Stored files are linked."""
    copy = Path(tempfile.mkdtemp(prefix="optserver-read-only-"))
    atexit.register(shutil.rmtree, copy, ignore_errors=True)
    (copy / "locks").mkdir()
    for path in (*folder.glob("files"), *folder.glob("secret-key"), *folder.glob("locks/*.owner")):
        (copy / path.relative_to(folder)).symlink_to(path)
    (copy / "databases").mkdir()
    for mark in folder.glob("databases/*"):
        (copy / mark.relative_to(folder)).touch()
    if (folder / DATABASE_FILE).exists():
        _copy_database(folder / DATABASE_FILE, copy / DATABASE_FILE)
    return copy


def _copy_database(source: Path, target: Path) -> None:
    try:
        with (
            closing(sqlite3.connect(f"{source.as_uri()}?mode=ro", uri=True)) as old,
            closing(sqlite3.connect(target)) as new,
        ):
            old.backup(new)
    except sqlite3.OperationalError:  # it lacks the -shm file, so nobody is writing and its files can be copied
        for path in (source, *source.parent.glob(f"{source.name}-wal")):
            shutil.copyfile(path, target.with_name(path.name))
