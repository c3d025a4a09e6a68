"""An uploaded table, held from its preview until it is saved."""

import re
import secrets
import time
from collections.abc import Iterable
from contextlib import suppress

from django.conf import settings

from optserver.core.errors import InputError
from optserver.formats.grid import gather

HELD_SECONDS = 24 * 3600


def hold(chunks: Iterable[bytes]) -> str:
    """Returns a key that cannot be guessed."""
    folder = settings.DATA_FOLDER / "uploads"
    folder.mkdir(exist_ok=True)
    for path in folder.iterdir():
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - HELD_SECONDS:
                path.unlink()
    (folder / (key := secrets.token_hex(16))).write_bytes(gather(chunks))
    return key


def held(key: str) -> bytes:
    with suppress(FileNotFoundError):
        if re.fullmatch("[0-9a-f]{32}", key):
            return (settings.DATA_FOLDER / "uploads" / key).read_bytes()
    raise InputError("is no longer on the server; choose the file again")
