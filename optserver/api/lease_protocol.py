"""Claim, heartbeat and report over HTTP. The messages are in optserver_worker/job.py.

Every evaluation passes here twice, so this is a plain ASGI application on a few threads that keep their database
connections. Django's request cycle, with a new thread and connection for each request, took longer than the work.
"""

import asyncio
import json
import logging
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http import HTTPStatus
from typing import Any, TypeVar

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db import DatabaseError, InterfaceError, connection
from pydantic import ValidationError

from optserver.dispatch import celery_notification, claims, eligibility, leases, reports
from optserver.runs.models import Worker
from optserver.storage import wakeups
from optserver.teams.models import WorkerToken
from optserver_worker.job import Claim, Claimed, Heartbeat, Job, Message, Pulse, Reports

logger = logging.getLogger(__name__)

Scope = dict[str, Any]
Receive = Callable[[], Awaitable[Any]]
Send = Callable[[Any], Awaitable[None]]
Application = Callable[[Scope, Receive, Send], Awaitable[None]]
Answer = TypeVar("Answer")

PREFIX = "/api/v1/worker/"
SMALL_BODY = 64 * 1024  # past this, a body is read only for a caller whose token is known to be good
POSTGRES_THREADS = 4  # SQLite has one writer, so there a second thread would only wait
# A slot's report and its next claim come together. Side by side they fight over the run's row and the interpreter, and
# take longer than in turn. So a request waits this long for the one before it, and then goes ahead.
TURN_SECONDS = 0.005

_turn = threading.Lock()


class _Refusal(Exception):
    def __init__(self, status: HTTPStatus, detail: str) -> None:
        self.status, self.detail = status, detail


class LeaseProtocol:
    def __init__(self, otherwise: Application) -> None:
        self._otherwise = otherwise
        self._verbs = {f"{PREFIX}claim": self._claim, f"{PREFIX}heartbeat": self._beat, f"{PREFIX}report": self._report}
        self._threads = ThreadPoolExecutor(1 if connection.vendor == "sqlite" else POSTGRES_THREADS, "leases")
        self._dry_at = 0.0  # when a look last found no queued evaluation at all

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "POST" or (verb := self._verbs.get(scope["path"])) is None:
            return await self._otherwise(scope, receive, send)
        scheme, _, secret = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1").partition(" ")
        secret = secret if scheme.lower() == "bearer" else ""
        try:
            answer = await verb(secret, await self._body(secret, receive), receive)
            status, body = (HTTPStatus.OK, answer.model_dump_json()) if answer else (HTTPStatus.NO_CONTENT, "")
        except _Refusal as refusal:
            status, body = refusal.status, json.dumps({"detail": refusal.detail})
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body.encode()))]
        await send({"type": "http.response.start", "status": status.value, "headers": headers if body else []})
        return await send({"type": "http.response.body", "body": body.encode()})

    async def _claim(self, secret: str, body: bytes, receive: Receive) -> Claimed:
        """Leases evaluations. If there are none it waits for some, for as long as the worker is on the line."""

        def begin() -> tuple[Claim, Worker, list[Job]]:
            token, message = _token(secret), _parse(Claim, body)
            worker = eligibility.check_in(token, message.worker)
            return message, worker, claims.claim(worker, message.free, claims.waiting())

        with wakeups.alarm(wakeups.WORK) as alarm:
            hung_up = asyncio.ensure_future(receive())
            hung_up.add_done_callback(lambda _: alarm.ring())
            try:
                message, worker, jobs = await self._in_thread(begin)
                deadline = time.monotonic() + message.wait
                while not jobs and (left := deadline - time.monotonic()) > 0:
                    await alarm.wait(min(left, wakeups.PATIENCE))
                    if hung_up.done():
                        break
                    jobs = await self._in_thread(self._claim_again, worker, message.free, time.monotonic())
            except asyncio.CancelledError:
                raise _Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "The server is stopping.") from None
            finally:
                hung_up.cancel()
        return Claimed(
            jobs=jobs, heartbeat_seconds=leases.heartbeat_seconds(), queue=celery_notification.queue_of(worker.token)
        )

    def _claim_again(self, worker: Worker, free: int, woken_at: float) -> list[Job]:
        """One wake-up rouses every waiting worker. Once a look has found nothing left, the rest need not look."""
        now = time.monotonic()
        if self._dry_at > woken_at:
            return []
        if not (tallies := claims.waiting()):
            self._dry_at = now
            return []
        current = Worker.objects.filter(pk=worker.pk).select_related("token").first()
        return claims.claim(current, free, tallies) if current else []

    async def _beat(self, secret: str, body: bytes, receive: Receive) -> Pulse:
        return Pulse(cancel=await self._in_thread(lambda: leases.heartbeat(_token(secret), _parse(Heartbeat, body))))

    async def _report(self, secret: str, body: bytes, receive: Receive) -> None:
        await self._in_thread(lambda: reports.store(_token(secret), _parse(Reports, body).reports))

    async def _body(self, secret: str, receive: Receive) -> bytes:
        body, most = bytearray(), SMALL_BODY
        while True:
            part = await receive()
            body += part.get("body", b"")
            if len(body) > most == SMALL_BODY:
                await self._in_thread(_token, secret)
                most = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
            if len(body) > most:
                raise _Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"A message may have {most >> 20} MB.")
            if not part.get("more_body"):
                return bytes(body)

    async def _in_thread(self, work: Callable[..., Answer], *arguments: Any) -> Answer:
        return await asyncio.get_running_loop().run_in_executor(self._threads, _guarded, work, *arguments)


def _guarded(work: Callable[..., Answer], *arguments: Any) -> Answer:
    has_turn = _turn.acquire(timeout=TURN_SECONDS)
    try:
        return work(*arguments)
    except PermissionDenied as error:
        raise _Refusal(HTTPStatus.FORBIDDEN, str(error)) from None
    except (DatabaseError, InterfaceError) as error:
        logger.warning("A worker has to ask again, since the database failed: %s", error)
        with suppress(DatabaseError, InterfaceError):
            connection.close()
        raise _Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "The database is not answering.") from None
    finally:
        if has_turn:
            _turn.release()


def _token(secret: str) -> WorkerToken:
    if (token := WorkerToken.find(secret)) is None:
        raise _Refusal(HTTPStatus.UNAUTHORIZED, "This is no worker token, or it was revoked.")
    return token


Body = TypeVar("Body", bound=Message)


def _parse(kind: type[Body], body: bytes) -> Body:
    try:
        return kind.model_validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        raise _Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
