"""Project files and kept files, stored once each under their SHA-256."""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from django.conf import settings

from optserver.core import limits
from optserver.core.errors import InputError
from optserver_worker.file_cache import FETCHED_BYTES
from optserver_worker.job import FileEntry

Manifest = dict[str, FileEntry]

CHUNK_BYTES = 1 << 20


def path_of(digest: str) -> Path:
    return settings.DATA_FOLDER / "files" / digest[:2] / digest


def store(chunks: Iterable[bytes], executable: bool = False, most_bytes: int = limits.READ_ONLY_BYTES) -> FileEntry:
    """Writes a file durably."""
    folder = settings.DATA_FOLDER / "files" / "drafts"  # where `unused_files` frees what a killed process has left
    folder.mkdir(parents=True, exist_ok=True)
    hashed, size = hashlib.sha256(), 0
    with tempfile.NamedTemporaryFile(dir=folder) as draft:
        for chunk in chunks:
            size += len(chunk)
            if size > most_bytes:
                raise InputError(f"the file is past the limit of {most_bytes >> 20:,} MB")
            hashed.update(chunk)
            draft.write(chunk)
        path = path_of(hashed.hexdigest())
        try:
            os.utime(path)  # or `unused_files` might free it before a row names it
        except FileNotFoundError:
            draft.flush()
            os.fsync(draft.fileno())
            path.parent.mkdir(exist_ok=True)
            twin = Path(f"{draft.name}.whole")
            twin.hardlink_to(draft.name)
            twin.replace(path)
            _sync_folder(path.parent)
    return FileEntry(digest=hashed.hexdigest(), size=size, executable=executable)


def _sync_folder(folder: Path) -> None:
    """A new name survives a power cut only once its folder has been written too."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def store_folder(paths: Mapping[str, Path]) -> Manifest:
    """Stores the files that `formats.snapshot.select_files` chose."""
    return {name: _store_path(path) for name, path in paths.items()}


def _store_path(path: Path) -> FileEntry:
    """A file that is stored already is only read, so going on with a run needs no room for a second mesh."""
    executable = os.access(path, os.X_OK)
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        try:
            os.utime(path_of(digest))
            return FileEntry(digest=digest, size=file.tell(), executable=executable)
        except FileNotFoundError:
            file.seek(0)
            return store(iter(lambda: file.read(CHUNK_BYTES), b""), executable)


def manifest(stored: Mapping[str, Any]) -> Manifest:
    """From a model's `files`."""
    return {name: FileEntry.model_validate(entry) for name, entry in sorted(stored.items())}


def as_stored(entries: Manifest) -> dict[str, Any]:
    return {name: entry.model_dump() for name, entry in entries.items()}


def read(entries: Manifest, name: str) -> bytes:
    if name not in entries:
        raise InputError("is not among the project's files")
    if entries[name].size > limits.PROJECT_BYTES:
        raise InputError(f"is too large to be read here: the limit is {limits.PROJECT_BYTES >> 20} MB")
    return path_of(entries[name].digest).read_bytes()


def read_part(digest: str, offset: int) -> bytes:
    """What a worker fetches at once."""
    with path_of(digest).open("rb") as file:
        file.seek(offset)
        return file.read(FETCHED_BYTES)
