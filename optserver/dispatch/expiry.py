"""Takes back the leases of workers that have gone silent.

It runs in the web process, and counts only the time in which that process could have heard a heartbeat. So the server's
own downtime, or its database's, expires nothing.
"""

import logging
import math
import threading
import time
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import close_old_connections
from django.db.models import Q
from django.utils import timezone

from optserver.dispatch import batch_jobs, leases
from optserver.runs.models import Attempt, Worker

logger = logging.getLogger(__name__)

REMEMBERED = timedelta(days=7)  # a worker that has gone


def expire_leases() -> None:
    silent_since = timezone.now() - timedelta(seconds=settings.LEASE_SECONDS)
    silent = Attempt.objects.filter(state=Attempt.State.LEASED, renewed_at__lt=silent_since)
    silent = silent.filter(Q(batch_job="") | Q(renewed_at__lt=batch_jobs.find_grace_start()))
    for lease in silent.values_list("pk", flat=True):
        leases.take_back(lease, Attempt.State.EXPIRED)
    if (forgotten := Worker.objects.filter(seen_at__lt=timezone.now() - REMEMBERED)).exists():
        forgotten.delete()


def rewind_times() -> None:
    """After the clock was set back. What was last heard of in the future would otherwise not age until then."""
    now = timezone.now()
    Attempt.objects.filter(state=Attempt.State.LEASED, renewed_at__gt=now).update(renewed_at=now)
    Worker.objects.filter(seen_at__gt=now).update(seen_at=now)


def watch(stop: threading.Event) -> None:
    period = leases.heartbeat_seconds()
    reachable_since, last_look = time.time(), math.inf  # wall time, which also counts a machine's sleep
    while not stop.wait(period):
        try:
            Attempt.objects.exists()
            if time.time() < last_look:  # at the first look too, since the clock may have been set meanwhile
                rewind_times()
                reachable_since = min(reachable_since, time.time())
            elif time.time() - last_look > 3 * period:
                reachable_since = time.time()
            last_look = time.time()
            if last_look - reachable_since > settings.LEASE_SECONDS:
                expire_leases()
        except Exception as error:
            logger.warning("Leases cannot be checked: %s", error)
            reachable_since = time.time()
        finally:
            close_old_connections()


async def lifespan(scope: Any, receive: Callable[[], Awaitable[Any]], send: Callable[[Any], Awaitable[None]]) -> None:
    """An ASGI lifespan application that watches for as long as the web process serves."""
    stop = threading.Event()
    await receive()
    threading.Thread(target=watch, args=[stop], name="expiry", daemon=True).start()
    await send({"type": "lifespan.startup.complete"})
    await receive()
    stop.set()
    await send({"type": "lifespan.shutdown.complete"})
