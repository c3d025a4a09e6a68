"""Runs the lease protocol's routes on a few shared threads, so that a claim that waits holds nothing but its socket.

Django gives every request a thread, and with it a database connection, until the request ends. Each idle worker keeps
a claim open, and a cluster has hundreds of them.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http import HTTPStatus
from typing import Any, TypeVar

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIHandler, ASGIRequest
from django.core.handlers.exception import convert_exception_to_response
from django.db import DatabaseError, InterfaceError, connection
from django.http import HttpRequest, JsonResponse
from django.urls import resolve
from ninja.errors import HttpError

logger = logging.getLogger(__name__)

Outcome = TypeVar("Outcome")

PATHS = {f"/api/v1/worker/{verb}" for verb in ("claim", "heartbeat", "report")}
POSTGRES_THREADS = 4  # SQLite has one writer, so there a second thread would only wait

_threads = ThreadPoolExecutor(1 if connection.vendor == "sqlite" else POSTGRES_THREADS, "leases")


class LeaseHandler(ASGIHandler):
    """Django's handler without the thread for each request. Other requests go on to `otherwise`."""

    def __init__(self, otherwise: Callable[[Any, Any, Any], Awaitable[None]], routes: str | None = None) -> None:
        """`routes` names a module of URL patterns, in place of the whole site's."""
        super().__init__()
        self._otherwise, self._routes = otherwise, routes

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["method"] != "POST" or scope["path"] not in PATHS:
            await self._otherwise(scope, receive, send)
            return
        try:
            await self.handle(scope, receive, send)
        except asyncio.CancelledError:  # a server that stops does not wait for open claims
            answer = JsonResponse({"detail": "The server is stopping."}, status=HTTPStatus.SERVICE_UNAVAILABLE)
            await self.send_response(answer, send)

    async def get_response_async(self, request: HttpRequest) -> Any:
        """The middleware is for browsers, and each piece of it would change threads twice."""
        view: Any = convert_exception_to_response(resolve(request.path_info, self._routes).func)
        return await view(request)


async def run_queries(request: HttpRequest, work: Callable[..., Outcome], *arguments: Any) -> Outcome:
    """Calls `work` on one of the shared threads, which keep their database connections."""
    if not isinstance(request, ASGIRequest):  # under WSGI the request has a thread in any case
        return await sync_to_async(work)(*arguments)
    return await asyncio.get_running_loop().run_in_executor(_threads, _call_or_reconnect, work, *arguments)


def _call_or_reconnect(work: Callable[..., Outcome], *arguments: Any) -> Outcome:
    try:
        return work(*arguments)
    except (DatabaseError, InterfaceError) as error:
        logger.warning("A worker has to ask again, since the database failed: %s", error)
        with suppress(DatabaseError, InterfaceError):
            connection.close()
        raise HttpError(HTTPStatus.SERVICE_UNAVAILABLE, "The database is not answering.") from None
