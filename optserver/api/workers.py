"""The files that travel with a lease. Its other messages are in lease_protocol.py."""

from uuid import UUID

from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Router
from ninja.security import HttpBearer

from optserver.core.errors import InputError
from optserver.core.problem import inner_path
from optserver.dispatch import jobs, leases
from optserver.storage import files
from optserver.teams.models import WorkerToken
from optserver.transfer.downloads import Download
from optserver_worker.job import KEPT_BYTES, KEPT_FILES

CHUNK_BYTES = 1 << 20


class WorkerRequest(HttpRequest):
    auth: WorkerToken


class WorkerAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> WorkerToken | None:
        return WorkerToken.find(token)


router = Router(auth=WorkerAuth(), tags=["worker"])


@router.get("leases/{uuid:lease}/files/{digest}")
def snapshot_file(request: WorkerRequest, lease: UUID, digest: str) -> Download:
    """A file of the job's snapshot."""
    run_id = leases.attempts_of(request.auth).filter(pk=lease).values_list("evaluation__run", flat=True).first()
    if run_id is None or not any(entry.digest == digest for entry in jobs.snapshot_of(run_id).values()):
        raise Http404
    if not files.path_of(digest).is_file():
        raise InputError("the server's data folder lacks this file; every web process needs the same data folder")
    return Download([files.path_of(digest).read_bytes()], digest)


@router.put("leases/{uuid:lease}/kept/{path:path}", response={204: None})
def keep_file(request: WorkerRequest, lease: UUID, path: str) -> HttpResponse:
    """Stores a file that the project keeps of each evaluation."""
    attempts = leases.attempts_of(request.auth).only("kept")
    name = inner_path(path)
    others = [entry["size"] for key, entry in get_object_or_404(attempts, pk=lease).kept.items() if key != name]
    if len(others) >= KEPT_FILES or sum(others) + int(request.headers.get("Content-Length") or 0) > KEPT_BYTES:
        raise InputError(f"an evaluation may keep {KEPT_FILES} files and {KEPT_BYTES >> 20} MB")
    entry = files.store(iter(lambda: request.read(CHUNK_BYTES), b""))
    with transaction.atomic():
        attempt = attempts.select_for_update(of=["self"]).get(pk=lease)
        attempt.kept[name] = entry.model_dump()
        attempt.save(update_fields=["kept"])
    return HttpResponse(status=204)
