"""Tells Celery workers that there is work, again and again while it waits."""

import logging
import threading
from collections import Counter
from functools import cache
from typing import Any

from django.conf import settings
from django.db import connection

from optserver.dispatch import claims, eligibility
from optserver.storage import wakeups
from optserver.teams.models import WorkerToken
from optserver_worker.job import WORK_TASK

logger = logging.getLogger(__name__)


def queue_of(token: WorkerToken) -> str:
    """A queue for each team, and one for each `optserver run`. Without Redis there is none."""
    return f"optserver.{token.only_run or token.team_id}" if settings.REDIS_URL else ""


def notify_workers() -> None:
    """Keeps a message in each queue for every worker on it that could take some of the waiting work."""
    if not (workers := [worker for worker in eligibility.available() if worker.backend == "celery"]):
        return
    tallies = claims.waiting()
    runs = claims.find_runs(tallies) if tallies else []
    # Any worker of a queue may get a message, so all are called if one is needed: it may be the one with the right tag.
    listeners = Counter(queue_of(worker.token) for worker in workers)
    for queue in {queue_of(w.token) for w in workers if any(eligibility.may_serve(w, run) for run in runs)}:
        app, broker = _celery()
        for _ in range(listeners[queue] - broker.llen(queue)):
            app.send_task(WORK_TASK, queue=queue, retry=False)


def serve(stop: threading.Event) -> None:
    woken, complaint = threading.Event(), ""
    with wakeups.listening(woken.set, wakeups.WORK):
        while not stop.is_set():
            woken.clear()
            try:
                notify_workers()
                complaint = ""
            except Exception as error:  # of the database, of Redis, or Celery is not installed
                if complaint != type(error).__name__:
                    logger.warning("Celery workers cannot be called, so they find work later: %s", error)
                complaint = type(error).__name__
                connection.close()
                stop.wait(wakeups.PATIENCE)
            woken.wait(wakeups.PATIENCE)
    connection.close()


@cache
def _celery() -> tuple[Any, Any]:
    import redis

    from optserver_worker.backends.celery import celery_app

    return celery_app(settings.REDIS_URL), redis.Redis.from_url(settings.REDIS_URL, socket_timeout=2, retry=None)
