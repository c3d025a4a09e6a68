"""Slows the guessing of passwords. It counts in the database, so it holds across processes and restarts."""

from datetime import timedelta

from django.utils import timezone

from optserver.core.errors import InputError
from optserver.teams.models import LoginAttempt

WINDOW_MINUTES = 10
# The tightest limit is on the pair, so that a stranger elsewhere cannot easily lock a user out.
MOST_FOR_PAIR = 5
MOST_FOR_EITHER = 50


def count_attempt(username: str, address: str) -> None:
    """Call it before checking the password, so that guesses sent all at once are counted too."""
    LoginAttempt.objects.filter(at__lt=timezone.now() - timedelta(minutes=WINDOW_MINUTES)).delete()
    attempt = LoginAttempt.objects.create(username=_fold(username), address=address[:100])
    by_name = LoginAttempt.objects.filter(username=attempt.username)
    by_address = LoginAttempt.objects.filter(address=attempt.address)
    if (by_name & by_address).count() > MOST_FOR_PAIR or max(by_name.count(), by_address.count()) > MOST_FOR_EITHER:
        attempt.delete()
        raise InputError(f"Too many wrong passwords. Try again in {WINDOW_MINUTES} minutes.")


def forget(username: str, address: str) -> None:
    """Call it once the password was right."""
    LoginAttempt.objects.filter(username=_fold(username), address=address[:100]).delete()


def forget_everywhere(username: str) -> None:
    LoginAttempt.objects.filter(username=_fold(username)).delete()


def _fold(username: str) -> str:
    """A name matches in any letter case, so all its spellings share one count."""
    return username.casefold()[:150]
