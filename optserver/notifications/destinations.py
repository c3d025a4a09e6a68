"""A team's destinations. Only an administrator gives one, since it makes the server contact any host that it names."""

import base64

from cryptography.fernet import Fernet, InvalidToken
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils.crypto import salted_hmac

from optserver.core import limits
from optserver.core.errors import InputError
from optserver.notifications import apprise_call
from optserver.runs.models import Destination, Notification
from optserver.storage import wakeups
from optserver.teams import audit_log
from optserver.teams.models import Team
from optserver.teams.names import checked_name

OTHER_KEY = "The server's secret key has changed since this destination was added. Remove it, and add it again."


def list_of(team: Team) -> QuerySet[Destination]:
    """Each with `is_sending`: whether a message waits for it."""
    waiting = Notification.objects.filter(destination=OuterRef("pk")).exclude(due_at=None)
    return team.destinations.defer("encrypted_url").annotate(is_sending=Exists(waiting))


def add(team: Team, name: str, url: str, user: User) -> Destination:
    """No error quotes the URL, or a name that may be one."""
    if "://" in name:
        raise InputError("name: every member sees it, so it must not be the URL", ("name",))
    name, url = checked_name(name), url.strip()
    if not url or len(url) > limits.DESTINATION_CHARACTERS or not url.isprintable():
        raise InputError(f"url: give one line of at most {limits.DESTINATION_CHARACTERS:,} characters", ("url",))
    try:
        service = apprise_call.name_service(url)
    except apprise_call.AppriseFailure as failure:
        raise InputError(f"url: {failure}", ("url",)) from None
    with transaction.atomic():
        Team.objects.select_for_update(no_key=True).get(pk=team.pk)
        if team.destinations.filter(name=name).exists():
            raise InputError("name: the team already has a destination of this name", ("name",))
        if team.destinations.count() >= limits.DESTINATIONS:
            raise InputError(f"a team has at most {limits.DESTINATIONS} destinations")
        audit_log.add(user, f"added the destination {name}", team)
        encrypted = _make_cipher().encrypt(url.encode()).decode()
        return team.destinations.create(name=name, service=service[:200], encrypted_url=encrypted, created_by=user)


@transaction.atomic
def remove(destination: Destination, user: User) -> None:
    """With its subscriptions, and the messages that still wait for it."""
    audit_log.add(user, f"removed the destination {destination}", destination.team)
    destination.delete()


def send_test(destination: Destination, origin: str) -> None:
    """Returns at once. The destination's `tried_at` and `failure` then say how it went."""
    team = destination.team
    destination.notifications.create(title=f"A test message for {team}", link=origin + team.get_absolute_url())
    wakeups.notify(wakeups.NOTIFICATIONS)


def decrypt_url(destination: Destination) -> str:
    """For Apprise alone."""
    try:
        return _make_cipher().decrypt(destination.encrypted_url).decode()
    except InvalidToken:
        raise apprise_call.AppriseFailure(OTHER_KEY) from None


def _make_cipher() -> Fernet:
    """From the server's secret key, so that a copy of the database alone gives no URL away."""
    return Fernet(base64.urlsafe_b64encode(salted_hmac("optserver destinations", "", algorithm="sha256").digest()))
