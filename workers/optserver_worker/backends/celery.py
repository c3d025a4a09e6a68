"""Workers that Celery wakes. A message says only "there is work", and the job itself is leased from the server.

So a message may be lost, repeated or delivered again after any visibility timeout, and no evaluation runs twice.
"""

import logging
import os
import ssl
import threading
from collections.abc import Callable

from celery import Celery

from optserver_worker.errors import LaunchError
from optserver_worker.job import WORK_TASK, Claimed

SILENCE_SECONDS = 15.0  # without a message, after which the worker asks all the same, in case Redis is away


def celery_app(broker: str) -> Celery:
    """For the broker given, and no other: Celery's own variables would override it."""
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    app = Celery("optserver", broker=broker, set_as_current=False, fixups=[])
    if broker.startswith("rediss://"):  # by itself, Celery accepts any certificate
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    app.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        # The solo pool reads no message during a task, and any other limit would make it wait for its next timer.
        worker_prefetch_multiplier=0,
        worker_enable_remote_control=False,
        worker_cancel_long_running_tasks_on_connection_loss=True,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={"socket_connect_timeout": 2},
    )
    return app


class CeleryListener:
    """Takes the place of a claim that is held open: a task lasts until the server has no more work for this worker."""

    def __init__(self, broker: str, name: str, claim: Callable[[float], Claimed]) -> None:
        self._app, self._name, self._claim = celery_app(broker), name, claim
        self._has_message = False
        self._changed = threading.Condition()
        self._listening = self._found_no_work = False

    def seek(self) -> Claimed:
        with self._changed:
            if self._found_no_work:
                self._changed.wait_for(lambda: self._has_message, SILENCE_SECONDS)
            had_message = self._has_message
        claimed = self._claim(0)
        with self._changed:
            self._found_no_work = not claimed.jobs
            if self._found_no_work and had_message:  # a message that came during the claim may be for newer work
                self._has_message = False
                self._changed.notify_all()
        if not claimed.queue:
            raise LaunchError("this server has no Redis: set REDIS_URL on it too, or leave out --backend celery")
        if not self._listening:
            self._listening = True
            threading.Thread(target=self._listen, args=[claimed.queue], daemon=True).start()
        return claimed

    def _handle_message(self) -> None:
        with self._changed:
            self._has_message = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._has_message)

    def _listen(self, queue: str) -> None:
        @self._app.task(name=WORK_TASK, shared=False)
        def work() -> None:
            self._handle_message()

        logging.getLogger("celery").setLevel(logging.ERROR)  # it warns of a lost connection with a page of traceback
        self._app.set_current()
        self._app.WorkController(
            hostname=f"optserver@{self._name}",
            queues=[queue],
            pool_cls="solo",
            concurrency=1,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()
