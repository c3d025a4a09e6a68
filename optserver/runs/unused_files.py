"""Freeing the stored files that no project, run or attempt names."""

import contextlib
import logging
import time
from pathlib import Path

from django.conf import settings
from filelock import BaseFileLock, FileLock, Timeout

from optserver.runs.models import Attempt, Project, Run
from optserver.storage.database import list_other_databases

logger = logging.getLogger(__name__)

# A file is stored before the row that names it, which an upload or an import may take long to write.
GRACE_SECONDS = 3600


def held() -> BaseFileLock:
    """While it is held, no file is freed."""
    return FileLock(settings.DATA_FOLDER / "locks" / "files", thread_local=False)


def free() -> int:
    """Returns the bytes freed: none while a backup is being taken, or if another database may name them."""
    if others := list_other_databases():
        logger.warning("No file is freed, since another database uses the folder. If it is gone, delete %s.", others[0])
        return 0
    try:
        with held().acquire(timeout=0):
            stored_before = time.time() - GRACE_SECONDS
            used = _digests_in_use()
            paths = [path for path in settings.DATA_FOLDER.glob("files/*/*") if path.name not in used]
            return sum(_remove(path, stored_before) for path in paths)
    except Timeout:
        return 0


def _digests_in_use() -> set[str]:
    """Projects come first: a run that starts meanwhile copies a project's list."""
    lists = (
        Project.objects.values_list("files", flat=True),
        Run.objects.values_list("files", flat=True),
        Attempt.objects.exclude(kept={}).values_list("kept", flat=True),
    )
    return {entry["digest"] for rows in lists for listed in rows.order_by().iterator(100) for entry in listed.values()}


def _remove(path: Path, stored_before: float) -> int:
    """Moved aside and looked at again, so that storing it at this very moment either shows or writes it anew."""
    with contextlib.suppress(FileNotFoundError):
        if path.stat().st_mtime < stored_before:
            aside = path.replace(path.with_suffix(".unused"))
            if (found := aside.stat()).st_mtime < stored_before:
                aside.unlink()
                return found.st_size
            aside.replace(path)
    return 0
