"""The folder that holds a server's database, files and secret key."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs

DATABASE_FILE = "optserver.sqlite3"


def data_folder() -> Path:
    return Path(os.environ.get("OPTSERVER_DATA") or platformdirs.user_data_dir("optserver")).expanduser().resolve()


def secret_key(folder: Path) -> str:
    """The folder's key, which only its owner may read. The first caller makes it."""
    path = folder / "secret-key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            path.hardlink_to(draft.name)  # whole or absent, even if two processes start at once
    return path.read_text()
