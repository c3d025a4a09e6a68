"""Messages that wait to be sent. One is stored in the transaction that prompts it, and a run waits for nothing more.

A message holds a name, a state and a link. It never quotes a run's `message`, which may hold a solver's text.
"""

from django.conf import settings
from django.db.models import Q, QuerySet

from optserver.runs.models import Evaluation, Notification, Occasion, Run, Study, Subscription
from optserver.storage import wakeups

ENDINGS: dict[str, str] = {Run.State.FINISHED: "has finished", Run.State.CANCELLED: "was cancelled"}


def find_subscriptions(run: Run, occasion: Occasion) -> QuerySet[Subscription]:
    return Subscription.objects.filter(Q(run=None) | Q(run=run), project=run.project_id, occasion=occasion)


def tell_of_ending(run: Run) -> None:
    """Call it inside `events.locked`, when a run has come to its state. A study ends with its last run."""
    if run.state == Run.State.FAILED:
        tell_of_failure(run, "has failed")
    if run.has_ended and (ending := ENDINGS.get(_find_study_ending(run) if run.study_id else run.state)):
        tell(run, Occasion.ENDS, ending)


def _find_study_ending(run: Run) -> str:
    """Nothing while a run of it is open, or if all have failed."""
    if not find_subscriptions(run, Occasion.ENDS).exists():
        return ""
    Study.objects.select_for_update(no_key=True).filter(pk=run.scope).exists()  # its last two runs may end at once
    runs = Run.objects.filter(Q(deleted_at=None) | Q(pk=run.pk), study=run.study_id)
    states = {Run.State.RUNNING if waiting else state for state, waiting in runs.values_list("state", "waiting")}
    if states & {Run.State.RUNNING, Run.State.PAUSED}:
        return ""
    return next((state for state in (Run.State.CANCELLED, Run.State.FINISHED) if state in states), "")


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
