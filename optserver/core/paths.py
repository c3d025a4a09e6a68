"""Paths in a problem, which stay inside its folder."""

from pathlib import PurePosixPath
from typing import Annotated

from pydantic import AfterValidator

from optserver.core.errors import InputError


def inner_path(path: str) -> str:
    """A path, or a pattern of paths, that cannot leave the problem's folder."""
    parts = PurePosixPath(path)
    if not parts.parts or parts.is_absolute() or ".." in parts.parts or "\\" in path or not path.isprintable():
        raise InputError(f"{path!r} must be a path inside the problem's folder, with / between its parts")
    return parts.as_posix()


InnerPath = Annotated[str, AfterValidator(inner_path)]
