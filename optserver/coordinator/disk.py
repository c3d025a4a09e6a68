"""Pauses runs when the server's disk is full. Even a pause has to be written, so some room is held in reserve."""

import errno
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from django.conf import settings

from optserver.runs import lifecycle
from optserver.runs.models import Run
from optserver_worker.job import FULL_BYTES

POSTGRES_DISK_FULL, SQLITE_DISK_FULL = "53100", "SQLITE_FULL"
FULL_MESSAGE = "The server's disk is full. Try again once there is room."


def has_room(runs: Iterable[Run]) -> bool:
    """If it has not, the runs are paused."""
    reserve = _reserve()
    try:
        if not reserve.exists():
            reserve.write_bytes(os.urandom(FULL_BYTES))  # zeros would take no room on a file system that compresses
        if shutil.disk_usage(settings.DATA_FOLDER).free >= FULL_BYTES:
            return True
    except OSError:
        pass
    pause(runs)
    return False


def ran_out(error: Exception) -> bool:
    """Whether an error is one of room. A database's is the only sign of a full disk on PostgreSQL's own machine."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    codes = {getattr(error.__cause__, name, None) for name in ("sqlstate", "sqlite_errorname")}
    return not codes.isdisjoint({POSTGRES_DISK_FULL, SQLITE_DISK_FULL})


def pause(runs: Iterable[Run]) -> None:
    _reserve().unlink(missing_ok=True)
    for run in runs:
        lifecycle.pause(run, "The server's disk is full. Make room, then resume; workers keep their results till then.")


def _reserve() -> Path:
    return settings.DATA_FOLDER / "reserve"
