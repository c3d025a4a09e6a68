"""Waiting before another attempt: after a solver has said "try later", and before a retry.

What changes a run is called inside `events.locked`.
"""

from datetime import timedelta

from django.utils import timezone

from optserver.core.gate import Verdict
from optserver.dispatch import leases
from optserver.runs import lifecycle
from optserver.runs.models import Attempt, Evaluation, Run
from optserver.runs.solves import Solve

FIRST_WAIT = timedelta(seconds=1)
LONGEST_WAIT = timedelta(minutes=5)
LONGEST_RETRY_WAIT = timedelta(seconds=8)  # most failures are the design's own, and waiting mends none of those
PATIENCE = timedelta(hours=1)
QUICK = timedelta(minutes=1)  # a solver that gives up within this time has wasted little


def defer(solve: Solve, attempt: Attempt, seconds: float) -> None:
    """Queues the solve again at no cost, though it took `seconds`. After an hour of that, its run pauses."""
    run, now = solve.run, timezone.now()
    if run.deferred_since is None:
        run.deferred_since = now
        run.save(update_fields=["deferred_since"])
    is_hopeless = now - run.deferred_since >= PATIENCE and not _may_another_succeed(run, timedelta(seconds=seconds))
    if is_hopeless and run.has_ended:  # it is a request, and there is no run to pause
        solve.settle(Verdict(reason=f"it could not start for an hour: {attempt.reason}"), None, None)
        note_result(run)
        return
    earlier = solve.evaluation.attempts.filter(case=attempt.case, state=Attempt.State.DEFERRED).count() - 1
    _hold_back(solve, earlier, LONGEST_WAIT)
    leases.requeue(solve)
    if is_hopeless:
        lifecycle.pause(run, f"No solver could start for an hour. The last one said: {attempt.reason}")


def _may_another_succeed(run: Run, wasted: timedelta) -> bool:
    """One may if it has run for much longer than the one that gave up, or is a batch job that has yet to show."""
    leased = Attempt.objects.filter(evaluation__run=run, state=Attempt.State.LEASED)
    if wasted < QUICK and leased.exclude(batch_job="").exists():
        return True
    return leased.filter(batch_wait="", started_at__lt=timezone.now() - wasted - LONGEST_WAIT).exists()


def delay_retry(solve: Solve) -> None:
    _hold_back(solve, solve.failures, LONGEST_RETRY_WAIT)


def note_result(run: Run) -> None:
    """A solver did run, so the hour starts anew."""
    if run.deferred_since is not None:
        run.deferred_since = None
        run.save(update_fields=["deferred_since"])


def _hold_back(solve: Solve, earlier_waits: int, longest: timedelta) -> None:
    wait = min(FIRST_WAIT * 2 ** min(earlier_waits, 20), longest)
    Evaluation.objects.filter(pk=solve.evaluation.pk).update(not_before=timezone.now() + wait)
