"""Sends what waits in the outbox. A destination that is down or slow delays only its own messages."""

import logging
import re
import threading
import time
from datetime import timedelta

from django.db import DatabaseError, InterfaceError, connection
from django.utils import timezone

from optserver.notifications import apprise_call, destinations
from optserver.notifications.watching import Watcher
from optserver.runs.models import Destination, Notification, Occasion
from optserver.storage import wakeups

logger = logging.getLogger(__name__)

LOOK_SECONDS = 2.0
RETRY_AFTER = [timedelta(minutes=minutes) for minutes in (1, 5, 30, 180)]
STALE = timedelta(days=1)  # older news, from a time when no server ran, is not sent
REMEMBERED = timedelta(days=90)
MOST_AT_ONCE = 8  # destinations; each takes a process
KINDS = {Occasion.ENDS: "success", Occasion.FAILS: "failure", Occasion.STALLS: "warning", Occasion.WAITS: "warning"}
MENTION = re.compile(r"(?<!\w)@(?=\w)|<(?=[!#@])")  # a name such as "@everyone" would ring a whole chat


class Notifier:
    def __init__(self) -> None:
        self._watcher = Watcher()
        self._sending: dict[int, threading.Thread] = {}
        self._look_due = 0.0

    def serve(self, stop: threading.Event) -> None:
        woken = threading.Event()
        with wakeups.listening(woken.set, wakeups.NOTIFICATIONS):
            while not stop.is_set():
                woken.clear()
                try:
                    self.tick()
                except (DatabaseError, InterfaceError):  # the coordinator says so
                    connection.close()
                except Exception:
                    logger.exception("Runs could not be checked for notifications")
                woken.wait(LOOK_SECONDS)
        connection.close()

    def tick(self) -> None:
        self._sending = {key: thread for key, thread in self._sending.items() if thread.is_alive()}
        for notification in find_due():
            key = notification.destination_id
            if key not in self._sending and len(self._sending) < MOST_AT_ONCE and claim(notification):
                self._sending[key] = threading.Thread(target=_deliver_and_leave, args=[notification], daemon=True)
                self._sending[key].start()
        if time.monotonic() >= self._look_due:
            self._look_due = time.monotonic() + LOOK_SECONDS
            self._watcher.look()


def find_due() -> list[Notification]:
    due = Notification.objects.filter(due_at__lte=timezone.now())
    return list(due.select_related("destination__team").order_by("pk"))


def claim(notification: Notification) -> bool:
    """Of several coordinators, one gets it. If that one dies, the message comes due again."""
    unclaimed, now = Notification.objects.filter(pk=notification.pk, tries=notification.tries), timezone.now()
    if notification.created_at < now - STALE:
        unclaimed.update(due_at=None)
        return False
    notification.tries += 1
    lapses_at = now + timedelta(seconds=2 * apprise_call.PATIENCE_SECONDS)
    return unclaimed.update(tries=notification.tries, due_at=lapses_at) > 0


def deliver(notification: Notification) -> None:
    """One try of a claimed message. A test has only one."""
    destination, failure, due_at = notification.destination, "", None
    title = MENTION.sub("\\g<0>\N{ZERO WIDTH SPACE}", " ".join(notification.title.split()))
    kind = KINDS[Occasion(notification.occasion)] if notification.occasion else "info"
    try:
        apprise_call.send(destinations.decrypt_url(destination), title, notification.link, kind)
    except apprise_call.AppriseFailure as error:
        failure = str(error)
        logger.warning(
            "A message to %r of the team %r was not sent. %s", destination.name, destination.team.name, error
        )
        if notification.occasion and notification.tries <= len(RETRY_AFTER):
            due_at = timezone.now() + RETRY_AFTER[notification.tries - 1]
    Destination.objects.filter(pk=destination.pk).update(tried_at=timezone.now(), failure=failure)
    Notification.objects.filter(pk=notification.pk).update(due_at=due_at)
    destination.notifications.filter(created_at__lt=timezone.now() - REMEMBERED).delete()


def _deliver_and_leave(notification: Notification) -> None:
    try:
        deliver(notification)
        wakeups.notify(wakeups.NOTIFICATIONS)  # its next message may be waiting
    except (DatabaseError, InterfaceError) as error:
        logger.warning("The database is not answering, so a message may be sent twice: %s", error)
    finally:
        connection.close()
