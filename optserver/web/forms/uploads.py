"""Files and folders from a browser.

js/projects/uploads.js sends them end to end as one upload, `bundle`, with their paths and sizes in `listing`: a form
would drop the paths, and Django would hold every file open at once.
"""

import io
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO

from django.contrib.auth.models import User
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest
from pydantic import NonNegativeInt, TypeAdapter, ValidationError

from optserver.core import limits
from optserver.core.errors import InputError
from optserver.core.paths import inner_path
from optserver.core.problem import Problem
from optserver.formats import left_out, snapshot
from optserver.formats.template_review import TemplateReview
from optserver.runs import projects
from optserver.runs.models import Project
from optserver.storage import files
from optserver_worker.job import EMPTY_FOLDER

PROGRAM_STARTS = (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe")  # browsers send no run bit: a script, Linux's, macOS's
_LISTING = TypeAdapter(list[tuple[str, NonNegativeInt]])


@dataclass(frozen=True)
class Upload:
    """Files that have come with a request, and are not stored yet."""

    bundle: IO[bytes]
    places: dict[str, tuple[int, int]]
    """By path: where it starts in the bundle, and its size."""

    def read(self, path: str) -> bytes:
        if self.places[path][1] > limits.PROJECT_BYTES:
            raise InputError(f"{path} is too large to be read here: the limit is {limits.PROJECT_BYTES >> 20} MB")
        return b"".join(self._read_chunks(path))

    def _read_chunks(self, path: str) -> Iterator[bytes]:
        start, size = self.places[path]
        self.bundle.seek(start)
        for done in range(0, size, files.CHUNK_BYTES):
            yield self.bundle.read(min(size - done, files.CHUNK_BYTES))

    def store(self, user: User, project: Project | None, problem: Problem) -> files.Manifest:
        """For a project, or a new one, that will have this problem. Nothing is written unless the user may do that."""
        projects.require_permission(user, project.problem if project else None, problem, bool(self.places))
        snapshot.check_sizes({path: size for path, (_, size) in self.places.items()}, problem)
        if project:
            self._refuse_lost_fields(project, problem)
        runnable = {
            path for path, entry in files.manifest(project.files if project else {}).items() if entry.executable
        }
        runnable.update(path for path in self.places if is_program(next(self._read_chunks(path), b"")))
        return {path: files.store(self._read_chunks(path), path in runnable) for path in self.places}

    def _refuse_lost_fields(self, project: Project, problem: Problem) -> None:
        """Otherwise the solver gets a plain deck for every design, or the field of a variable that is gone."""
        entries = files.manifest(project.files)
        for path in snapshot.list_templates(snapshot.list_templates(entries, project.problem), problem):
            stored = files.read(entries, path)
            before = TemplateReview(project.problem, {path: stored}).list_fields()
            after = TemplateReview(problem, {path: self.read(path) if path in self.places else stored}).list_fields()
            filled = {name for field in after.values() for name in field.names}  # perhaps between other delimiters
            lost = [place for place, field in before.items() if not filled.issuperset(field.names)]
            if lost and path not in self.places:
                raise InputError(
                    f"The field {lost[0]} would no longer be filled in, so nothing is saved. "
                    "First change it under Manage files, or upload the changed file together with the problem."
                )
            if before and not after:
                raise InputError(
                    f"The project's {path} is a template, and yours has no field for a variable, so nothing is saved. "
                    "Leave it out, or first remove the project's and afterwards mark its variables again."
                )


def received(request: HttpRequest) -> Upload:
    """Without what a snapshot leaves out too."""
    if not isinstance(bundle := request.FILES.get("bundle"), UploadedFile):
        return Upload(io.BytesIO(), {})
    places = _places(_listing(request, bundle.size))
    if len(places) > snapshot.MOST_FILES:
        raise InputError(f"a project is limited to {snapshot.MOST_FILES:,} files")
    return Upload(bundle.open(), places)


def is_program(content: bytes) -> bool:
    return content.startswith(PROGRAM_STARTS)


def _listing(request: HttpRequest, total: int | None) -> list[tuple[str, int]]:
    try:
        listing = _LISTING.validate_json(request.POST.get("listing", ""))
    except ValidationError:
        raise InputError("the upload came without a list of its files") from None
    if sum(size for _, size in listing) != total:
        raise InputError("a file changed while it was being sent; choose it again")
    return [(inner_path(name), size) for name, size in listing]


def _places(listing: list[tuple[str, int]]) -> dict[str, tuple[int, int]]:
    """Of the files that stay, and of an empty stand-in for each folder that stays without any."""
    paths = [PurePosixPath(name) for name, _ in listing]
    marked_folders = left_out.find_marked_folders(paths)

    def stays(path: PurePosixPath) -> bool:
        return not left_out.explain(path, marked_folders)

    starts = itertools.accumulate((size for _, size in listing), initial=0)
    kept = {path: (start, size) for path, (_, size), start in zip(paths, listing, starts, strict=False) if stays(path)}
    folders = set(filter(stays, {folder for path in paths for folder in path.parents[:-1]}))
    empty = folders - {path.parent for path in (*kept, *folders)}
    return {str(path): place for path, place in kept.items()} | {f"{path}/{EMPTY_FOLDER}": (0, 0) for path in empty}
