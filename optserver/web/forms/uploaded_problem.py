"""The problem file among uploaded files."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from optserver.core.errors import InputError, naming
from optserver.core.problem import Problem
from optserver.core.schema import suggestion
from optserver.formats.problem_file import parse_toml
from optserver.formats.text import decode
from optserver.web.forms.answers import Fault, Faults
from optserver.web.forms.uploads import Upload

OTHER_TOML = ("pyproject.toml", "ruff.toml", "pixi.toml", "cargo.toml")
_VARIABLES = re.compile(r"^[ \t]*(\[\[variables\]\]|variables *= *\[\s*\{)", re.MULTILINE)


def find(upload: Upload, path: str) -> tuple[Problem, Upload]:
    """The problem, and the files of its folder. `path` is needed only where several files could be it."""
    path = _choose(upload.places, path)
    with naming(path):
        problem = Problem.from_dict(parse_toml(upload.read(path)))
    folder = path.removesuffix(PurePosixPath(path).name)
    beside = {name: place for name, place in upload.places.items() if name.startswith(folder) and name != path}
    return problem, Upload(upload.bundle, {name.removeprefix(folder): place for name, place in beside.items()})


def split_off(upload: Upload) -> tuple[Problem | None, Upload]:
    """Of files for a project that exists: the problem in a problem file at their top, if any, and the other files."""
    tomls = [name for name in upload.places if name.lower().endswith(".toml") and "/" not in name]
    found = [name for name in tomls if name == "problem.toml" or _VARIABLES.search(decode(upload.read(name)))]
    if len(found) > 1:
        raise InputError(f"{' and '.join(found[:5])} each describe a problem; upload only this project's")
    return find(upload, found[0]) if found else (None, upload)


def _choose(names: Collection[str], path: str) -> str:
    found = [name for name in names if name.lower().endswith(".toml") and not name.lower().endswith(OTHER_TOML)]
    if path and path not in names:
        raise Faults([Fault(f"is not among the files; {suggestion(path, found)}", "path")])
    if path or len(found) == 1:
        return path or found[0]
    if not found:
        raise InputError("Choose a problem file, which ends in .toml, or the folder that holds one.")
    raise Faults([Fault(f"say which of these it is: {', '.join(sorted(found)[:10])}", "path")])
