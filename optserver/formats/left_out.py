"""Which files never join a project, by their paths alone. A folder, an upload, the editor and the API all ask here."""

from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

from optserver.core.errors import InputError
from optserver.data_folder import DATABASE_FILE
from optserver_worker.job import EMPTY_FOLDER
from optserver_worker.protocols import is_protocol_file

# A folder that holds one of these is a Python environment or a data folder.
FOLDER_MARKS = ("pyvenv.cfg", "conda-meta", DATABASE_FILE, "secret-key")


def find_marked_folders(paths: Iterable[PurePosixPath]) -> set[PurePosixPath]:
    return {
        PurePosixPath(*path.parts[:depth])
        for path in paths
        for depth, part in enumerate(path.parts)
        if depth and part in FOLDER_MARKS
    }


def explain(path: PurePosixPath, marked_folders: Collection[PurePosixPath] = ()) -> str:
    """Why a file or folder is left out; nothing if it stays."""
    parts = path.parent.parts if path.name == EMPTY_FOLDER else path.parts
    if any(part.startswith(".") or part == "__pycache__" for part in parts):
        return "hidden files and __pycache__ are left out of a project"
    if is_protocol_file(str(path)):
        return "a protocol writes a file of this name for each design, and an old one must not pass for it"
    if any(folder in marked_folders for folder in (path, *path.parents)):
        return "Python environments and data folders are left out of a project"
    return ""


def refuse(name: str) -> None:
    """For a file that a user adds by itself, and so would miss."""
    path = PurePosixPath(name)
    if reason := explain(path, find_marked_folders([path])):
        raise InputError(f"{name} cannot be added: {reason}")
