"""A database connection's life: given back while a client is slow, and made anew after the database was away."""

import logging
import threading
from collections.abc import Callable
from typing import TypeVar

from django.db import InterfaceError, OperationalError, connection
from django.http import HttpRequest, HttpResponseBase
from django.utils.deprecation import MiddlewareMixin

logger = logging.getLogger(__name__)

Outcome = TypeVar("Outcome")

RETRY_SECONDS = 1.0


def return_to_pool() -> None:
    """The thread's next query takes a connection again."""
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        connection.close()


class ReturnToPool(MiddlewareMixin):
    """Django would hold the connection until the client has read the whole answer, which it may never do."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        return_to_pool()
        return response


def retry_through_outage(work: Callable[[], Outcome], stop: threading.Event) -> Outcome:
    """Calls `work` until the database answers. Once `stop` is set, it raises the database's error."""
    has_warned = False
    while True:
        try:
            return work()
        except (OperationalError, InterfaceError) as error:
            if not has_warned:
                logger.warning("The database is not answering. Solvers go on, and no result is lost: %s", error)
            has_warned = True
            connection.close()
            if stop.wait(RETRY_SECONDS):
                raise
