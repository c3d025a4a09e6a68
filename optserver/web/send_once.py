"""Makes every form act once, however often it is sent. A second send gets the first one's answer.

A send is the same as an earlier one if it has the same key and the same content, and nothing else was sent with that
key in between. A plain form's key is its CSRF token, which Django masks afresh for each page that it renders. A script
sends an `Idempotency-Key` header.

The answer may hold a session or a new token, so it is stored encrypted, under a key that only the send itself gives.
"""

import asyncio
import base64
import hashlib
import json
import logging
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from asgiref.sync import async_to_sync, iscoroutinefunction, sync_to_async
from cryptography.fernet import Fernet
from django.db import DatabaseError, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.decorators import sync_and_async_middleware

from optserver.coordinator import disk
from optserver.teams.models import SentForm
from optserver.web.views import errors

logger = logging.getLogger(__name__)
KEPT_FOR = timedelta(minutes=10)
LONGEST_WAIT_SECONDS = 60  # for the first send's answer, which never comes if the server was killed meanwhile
POLL_SECONDS = 0.05

View = Callable[[HttpRequest], Any]


@sync_and_async_middleware
def middleware(get_response: View) -> View:
    """It stands before the session and CSRF middleware, since a first send that logs in changes both cookies."""

    def answer(request: HttpRequest) -> Any:
        return _answer_once(request, get_response) if _is_form(request) else get_response(request)

    async def answer_when_ready(request: HttpRequest) -> Any:
        if not _is_form(request):
            return await get_response(request)
        answering = asyncio.create_task(sync_to_async(_answer_once)(request, async_to_sync(get_response)))
        try:
            return await asyncio.shield(answering)
        finally:
            await answering  # a second click makes the browser hang up on the first, and Django then cancels it

    return answer_when_ready if iscoroutinefunction(get_response) else answer


def _is_form(request: HttpRequest) -> bool:
    return request.method == "POST" and not request.path.startswith("/api/")


def _answer_once(request: HttpRequest, get_response: View) -> Any:
    key = request.headers.get("Idempotency-Key") or request.POST.get("csrfmiddlewaretoken")
    if not key:
        return get_response(request)
    content = _describe_content(request, key)
    digest = _hash("digest", content).hex()
    cipher = Fernet(base64.urlsafe_b64encode(_hash("encryption key", content)))
    deadline = time.monotonic() + LONGEST_WAIT_SECONDS
    while time.monotonic() < deadline:
        try:
            sent, is_first = _register(digest, _hash("key digest", key).hex())
        except DatabaseError as error:
            if disk.ran_out(error):
                return errors.full_disk(request)
            raise
        if is_first:
            return _keep_answer(sent, get_response(request), cipher)
        if sent.answer is not None:
            return _load_response(cipher.decrypt(bytes(sent.answer)))
        connection.close()  # so that those who wait do not use up the pool
        time.sleep(POLL_SECONDS)
    cause = "The server is still working on it, or was stopped meanwhile. Reload the page to see whether it is done."
    return errors.page(request, 409, "That form was sent already", cause)


def _describe_content(request: HttpRequest, key: str) -> str:
    """With the origin, so that another site cannot make a visitor collect an answer that it has prepared."""
    fields = list(request.POST.lists())
    uploads = []
    for field, files in request.FILES.lists():
        for file in files:
            uploads.append([field, file.name, hashlib.file_digest(file, "sha256").hexdigest()])
            file.seek(0)
    return json.dumps([key, request.headers.get("Origin"), request.get_full_path(), fields, uploads])


def _hash(purpose: str, text: str) -> bytes:
    return salted_hmac(f"{__name__} {purpose}", text, algorithm="sha256").digest()


def _register(digest: str, key_digest: str) -> tuple[SentForm, bool]:
    """The send's row, and whether it is new. Of two that come at once, the primary key lets only one make it."""
    answered = SentForm.objects.exclude(answer=None)
    answered.filter(key_digest=key_digest).exclude(digest=digest).delete()
    SentForm.objects.filter(at__lt=timezone.now() - KEPT_FOR).delete()
    return SentForm.objects.get_or_create(digest=digest, defaults={"key_digest": key_digest})


def _keep_answer(sent: SentForm, response: Any, cipher: Fernet) -> Any:
    """A view that has acted answers with a redirect or JSON. A refusal or a preview did nothing, and is not kept."""
    status = response.status_code
    try:
        if status == 302 or (status == 200 and isinstance(response, JsonResponse)):
            sent.answer, sent.at = cipher.encrypt(_dump_response(response)), timezone.now()
            sent.save()
        else:
            sent.delete()
    except DatabaseError as error:  # what the view has done must not be reported as failed
        logger.warning("The answer to a form could not be kept: %s", error)
    return response


def _dump_response(response: HttpResponse) -> bytes:
    cookies = [cookie.OutputString() for cookie in response.cookies.values()]
    return json.dumps([response.status_code, dict(response.items()), cookies, response.text]).encode()


def _load_response(dumped: bytes) -> HttpResponse:
    status, headers, cookies, text = json.loads(dumped)
    response = HttpResponse(text, status=status, headers=headers)
    for cookie in cookies:
        response.cookies.load(cookie)
    return response
