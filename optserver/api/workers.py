"""The files that travel with a lease. Its other messages are in lease_protocol.py."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Annotated, BinaryIO
from uuid import UUID

from django.db import transaction
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Router
from ninja.errors import HttpError
from ninja.security import HttpBearer
from pydantic import Field, NonNegativeInt, ValidationError

from optserver.api import lease_protocol
from optserver.api.lease_protocol import WorkerRequest
from optserver.api.messages import TAKES_FILE, gives_file
from optserver.core import limits
from optserver.core.errors import InputError
from optserver.core.paths import inner_path
from optserver.dispatch import jobs, leases, reports, uploaded_parts
from optserver.formats.zip_file import file_chunks
from optserver.storage import files
from optserver.teams.models import WorkerToken
from optserver.transfer.downloads import Download
from optserver_worker.job import DIGEST_PATTERN, KEPT_BYTES, KEPT_FILES, Report

Digest = Annotated[str, Field(pattern=DIGEST_PATTERN, description="The SHA-256 of content that is sent in parts")]
Offset = Annotated[int, Field(ge=0, le=limits.READ_ONLY_BYTES)]


class WorkerAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> WorkerToken | None:
        return WorkerToken.find(token)


router = Router(auth=WorkerAuth(), tags=["worker"])
router.add_router("", lease_protocol.router)


@router.get("leases/{uuid:lease}/files/{digest}", openapi_extra=gives_file())
def snapshot_file(request: WorkerRequest, lease: UUID, digest: str, offset: Offset | None = None) -> Download:
    """A file of the job's snapshot: all of it, or the part that starts at `offset`."""
    run_id = leases.attempts_of(request.auth).filter(pk=lease).values_list("evaluation__run", flat=True).first()
    if run_id is None or not any(entry.digest == digest for entry in jobs.snapshot_of(run_id).values()):
        raise Http404
    if not files.path_of(digest).is_file():
        raise InputError("the server's data folder lacks this file; every web process needs the same data folder")
    if offset is not None:
        return Download([files.read_part(digest, offset)], digest)
    return Download(file_chunks(files.path_of(digest).open("rb")), digest)


@router.put("leases/{uuid:lease}/kept/{path:path}", response={204: None}, openapi_extra=TAKES_FILE)
def keep_file(request: WorkerRequest, lease: UUID, path: str, parts: Digest | None = None) -> None:
    """Stores a file that the project keeps of each evaluation: the body, or else what was sent in `parts`."""
    attempts = leases.attempts_of(request.auth).only("kept")
    name = inner_path(path)
    others = [entry["size"] for key, entry in get_object_or_404(attempts, pk=lease).kept.items() if key != name]
    with _take_parts(lease, parts) if parts else io.BytesIO(request.read(KEPT_BYTES + 1)) as content:
        if len(others) >= KEPT_FILES or sum(others) + content.seek(0, io.SEEK_END) > KEPT_BYTES:
            raise InputError(f"an evaluation may keep {KEPT_FILES} files and {KEPT_BYTES >> 20} MB")
        content.seek(0)
        entry = files.store(file_chunks(content))
    with transaction.atomic():
        attempt = attempts.select_for_update(of=["self"]).get(pk=lease)
        attempt.kept[name] = entry.model_dump()
        attempt.save(update_fields=["kept"])


@router.put("leases/{uuid:lease}/parts/{digest}", response={204: None}, openapi_extra=TAKES_FILE)
def upload_part(request: WorkerRequest, lease: UUID, digest: Digest, offset: NonNegativeInt = 0) -> None:
    """Takes one part of a report or a kept file that is too large for one request."""
    get_object_or_404(leases.attempts_of(request.auth).only("pk"), pk=lease)
    uploaded_parts.add(lease, digest, offset, request.body)


@router.post("leases/{uuid:lease}/report", response={204: None})
def report_from_parts(request: WorkerRequest, lease: UUID, parts: Digest) -> None:
    """Stores one report, whose JSON was sent in parts."""
    get_object_or_404(leases.attempts_of(request.auth).only("pk"), pk=lease)
    with _take_parts(lease, parts) as content:
        try:
            report = Report.model_validate_json(content.read())
        except ValidationError:
            raise InputError("the parts do not make up a report") from None
    reports.store(request.auth, [report])


@contextmanager
def _take_parts(lease: UUID, digest: str) -> Iterator[BinaryIO]:
    try:
        with uploaded_parts.take(lease, digest) as content:
            yield content
    except uploaded_parts.PartsMissing:
        raise HttpError(HTTPStatus.CONFLICT, "Some parts are missing. Send them all again.") from None
