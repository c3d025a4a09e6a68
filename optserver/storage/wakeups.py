"""Tells other processes and threads to look at the database. A wake-up carries a topic and nothing else.

One may be lost, so whoever waits also looks every `PATIENCE` seconds.
"""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from uuid import UUID

from django.conf import settings
from django.db import transaction

from optserver.storage.wakeup_transports import RedisTransport, SocketTransport, Transport

PATIENCE = 1.0

COORDINATOR = "coordinator"  # a run may be able to advance
WORK = "work"  # an evaluation may be ready to be claimed
ACCESS = "access"  # somebody may have lost the right to a page
NOTIFICATIONS = "notifications"  # a message may be due

_callbacks: dict[str, set[Callable[[], None]]] = defaultdict(set)
_lock = threading.Lock()


def run_topic(run_id: UUID) -> str:
    """The run has new events."""
    return f"run:{run_id}"


def notify(*topics: str) -> None:
    """Wakes the topics' listeners once the current transaction, if there is one, has committed."""

    def send() -> None:
        message = " ".join(topics)
        _deliver(message)
        _transport().send(message)

    transaction.on_commit(send)


@contextmanager
def listening(callback: Callable[[], None], *topics: str) -> Iterator[None]:
    """Calls `callback`, from any thread, at each wake-up."""
    with _lock:
        _listen()
        for topic in topics:
            _callbacks[topic].add(callback)
    try:
        yield
    finally:
        with _lock:
            for topic in topics:
                _callbacks[topic].discard(callback)
                if not _callbacks[topic]:
                    del _callbacks[topic]


class Alarm:
    """Wake-ups for a coroutine. One that comes while it is busy ends its next wait at once."""

    def __init__(self) -> None:
        self._loop, self._rung = asyncio.get_running_loop(), asyncio.Event()

    def ring(self) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._rung.set)

    async def wait(self, seconds: float = PATIENCE) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._rung.wait()
        self._rung.clear()


@contextmanager
def alarm(*topics: str) -> Iterator[Alarm]:
    bell = Alarm()
    with listening(bell.ring, *topics):
        yield bell


def _deliver(message: str) -> None:
    with _lock:
        callbacks = {callback for topic in message.split() for callback in _callbacks.get(topic, ())}
    for callback in callbacks:
        callback()


@cache
def _transport() -> Transport:
    if settings.REDIS_URL:
        return RedisTransport(settings.REDIS_URL)
    return SocketTransport(settings.DATA_FOLDER / "wakeups")


@cache
def _listen() -> None:
    _transport().listen(_deliver)
