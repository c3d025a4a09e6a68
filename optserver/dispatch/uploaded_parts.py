"""Puts together a large report or kept file, which a worker sends in parts so that no proxy refuses it."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from uuid import UUID

from django.conf import settings

from optserver.core.errors import InputError
from optserver_worker.job import KEPT_BYTES

LEASE_BYTES = 2 * KEPT_BYTES  # of one lease's unfinished uploads: room for a kept file and a report
ABANDONED_SECONDS = 24 * 3600


class PartsMissing(Exception):
    """The parts do not make up the content that they were sent as. The worker has to send them again."""


def add(lease: UUID, digest: str, offset: int, part: bytes) -> None:
    """`digest` is the SHA-256 of the whole content. A part may come any number of times."""
    path = _path(lease, digest)
    if not path.exists():
        _remove_abandoned()
    others = sum(other.stat().st_size for other in _folder().glob(f"{lease}-*") if other != path)
    if others + offset + len(part) > LEASE_BYTES:
        raise InputError(f"an evaluation may upload {LEASE_BYTES >> 20} MB at once")
    path.parent.mkdir(exist_ok=True)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
        file.seek(offset)
        file.write(part)


@contextmanager
def take(lease: UUID, digest: str) -> Iterator[BinaryIO]:
    """The whole content, which is deleted afterwards."""
    path = _path(lease, digest)
    if not path.exists():
        raise PartsMissing
    with path.open("rb") as file:
        path.unlink(missing_ok=True)
        if hashlib.file_digest(file, "sha256").hexdigest() != digest:
            raise PartsMissing
        file.seek(0)
        yield file


def _remove_abandoned() -> None:
    for path in _folder().glob("*"):
        with suppress(FileNotFoundError):  # another process has taken it
            if time.time() - path.stat().st_mtime > ABANDONED_SECONDS:
                path.unlink()


def _path(lease: UUID, digest: str) -> Path:
    return _folder() / f"{lease}-{digest}"


def _folder() -> Path:
    return settings.DATA_FOLDER / "parts"
