"""Messages that wait to be sent. One is stored in the transaction that prompts it, and a run waits for nothing more.

A message holds a name, a state and a link. It never quotes a run's `message`, which may hold a solver's text.
"""

from django.conf import settings
from django.db.models import Q, QuerySet

from optserver.runs.models import Evaluation, Notification, Occasion, Run, Subscription
from optserver.storage import wakeups

ENDINGS = {Run.State.FINISHED: "has finished", Run.State.CANCELLED: "was cancelled"}


def find_subscriptions(run: Run, occasion: Occasion) -> QuerySet[Subscription]:
    return Subscription.objects.filter(Q(run=None) | Q(run=run), project=run.project_id, occasion=occasion)


def tell_of_ending(run: Run) -> None:
    """Call it inside `events.locked`, when a run has come to its state. A study ends with its last run."""
    if run.state == Run.State.FAILED:
        tell_of_failure(run, "has failed")
    elif run.state in ENDINGS:
        is_open = Q(state__in=(Run.State.RUNNING, Run.State.PAUSED)) | Q(waiting=True)
        if not run.study_id or not Run.objects.filter(is_open, study=run.study_id, deleted_at=None).exists():
            tell(run, Occasion.ENDS, ENDINGS[Run.State(run.state)])


def tell_of_failure(run: Run, state: str) -> None:
    """The runs of a study often fail together, which is one piece of news."""
    if run.study_id:
        tell(run, Occasion.FAILS, f"has a run that {state}", since=count_finished(run))
    else:
        tell(run, Occasion.FAILS, state)


def tell(run: Run, occasion: Occasion, state: str, since: int | None = None) -> None:
    """`state` follows the name of the run, or of its study.

    With `since`, a destination that was told after so many evaluations, or later, is not told again.
    """
    if run.is_trial or not (subscriptions := {each.destination_id: each for each in find_subscriptions(run, occasion)}):
        return
    if since is not None:
        told = Notification.objects.filter(scope=run.scope, occasion=occasion, finished__gte=since)
        for destination in told.values_list("destination", flat=True):
            subscriptions.pop(destination, None)
    subject = run.study or run
    for subscription in subscriptions.values():
        Notification.objects.create(
            destination_id=subscription.destination_id,
            project_id=run.project_id,
            scope=run.scope,
            occasion=occasion,
            finished=count_finished(run),
            title=f"{subject.title} {state}",
            link=(settings.PUBLIC_URL or subscription.origin) + subject.get_absolute_url(),
        )
        wakeups.notify(wakeups.NOTIFICATIONS)


def count_finished(run: Run) -> int:
    """Of the run, or of its whole study."""
    return Evaluation.objects.filter(run__in=Run.objects.within(run.scope)).exclude(status__in=Evaluation.OPEN).count()
