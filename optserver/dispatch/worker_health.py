"""Tells a broken worker from a failing design.

A failure from a worker that has never succeeded on the run, or has failed many times in a row, is doubted: it does not
count until that worker succeeds, or a proven worker fails on the same design. So a broken worker costs no budget, and
changes nothing in a seeded run. With no other worker that may do better, a failure counts at once.

All of it happens under the run's row lock.
"""

from collections.abc import Callable
from functools import partial
from uuid import UUID

from django.db.models import Q, QuerySet

from optserver.dispatch import eligibility
from optserver.runs import events
from optserver.runs.models import Attempt, Run, Worker, WorkerHealth
from optserver.storage import wakeups

LONG_STREAK = 5  # from which a proven worker is doubted; each failure before it costs budget if the worker broke
PATIENT_DOUBTS = 3  # until a worker has this many, other work goes first, since its own success would settle them
MOST_OVERTURNED = 3  # one or two may be a flaky solver's
HOPELESS_STREAK = 10  # for a worker that has never succeeded where others have


def applies_to(run: Run) -> bool:
    """A trial's user wants to see the first failure."""
    return not run.is_trial


def _is_trusted(health: WorkerHealth) -> bool:
    return health.streak < (LONG_STREAK if health.proven else 1)


def _may_do_better(reason: str, health: WorkerHealth) -> bool:
    """A sound worker's first designs may well fail, but hardly for the reason that a broken one gives."""
    return _is_trusted(health) or (health.streak < LONG_STREAK and health.reason != reason)


def _has_other_worker(run: Run, worker_id: UUID, that: Callable[[WorkerHealth], bool]) -> bool:
    unfit = {health.worker_id for health in run.worker_health.filter(streak__gt=0) if not that(health)}
    others = (worker for worker in eligibility.available() if worker.pk != worker_id and worker.pk not in unfit)
    return eligibility.slots_for(run, others) > 0


def restrictions(run: Run, worker: Worker) -> tuple[list[int], list[int]]:
    """The evaluations that the worker should leave to a better one, and those that it should take last."""
    failing = [s for s in _own_and_failing(run.pk, worker.pk) if s.streak] if applies_to(run) else []
    doubted = [number for health in failing for number in _list_doubted(health)]
    own = next((health for health in failing if health.worker_id == worker.pk), None)
    if doubted and own and not _is_trusted(own) and _has_other_worker(run, worker.pk, _is_trusted):
        return doubted, []
    return [], [number for s in failing if len(s.doubts) < PATIENT_DOUBTS for number in _list_doubted(s)]


def _list_doubted(health: WorkerHealth) -> list[int]:
    """The numbers of the evaluations. A doubt is about an `Attempt.subject`, which may be one case."""
    return [int(subject.partition(".")[0]) for subject in health.doubts]


def note_success(run: Run, attempt: Attempt) -> list[str]:
    """Returns the leases of the worker's doubted failures, which count from now on."""
    own, doubters = _load_health(run, attempt)
    for health in doubters:
        health.overturned += 1
        _save(health)
    if own is None or (own.proven and not own.streak):
        return []
    believed = list(own.doubts.values())
    own.proven, own.streak, own.overturned, own.doubts = True, 0, 0, {}
    _save(own)
    return believed


def note_failure(run: Run, attempt: Attempt) -> bool:
    """Returns whether the failure counts now."""
    own, doubters = _load_health(run, attempt)
    if own is None:
        return True
    if doubters and own.proven and _is_trusted(own):
        for health in doubters:
            health.streak -= 1
            _save(health)
        return True
    own.streak, own.reason = own.streak + 1, attempt.reason
    counts = _is_trusted(own) or not _has_other_worker(run, own.worker_id, partial(_may_do_better, own.reason))
    if counts:
        for health in doubters:
            _save(health)
    else:
        own.doubts[attempt.subject] = str(attempt.pk)
    _save(own)
    return counts


def let_back(worker: Worker, run: Run) -> None:
    """Forgets all that spoke against a worker on a run."""
    with events.locked(run.pk):
        worker.health.filter(run=run).delete()
        _save(WorkerHealth(run=run, worker=worker))


def _load_health(run: Run, attempt: Attempt) -> tuple[WorkerHealth | None, list[WorkerHealth]]:
    """The attempt's worker's, and the others that had a doubt on its evaluation; that doubt is taken out, unsaved."""
    if attempt.worker_id is None or not applies_to(run):
        return None, []
    found = {s.worker_id: s for s in _own_and_failing(run.pk, attempt.worker_id)}
    own = found.pop(attempt.worker_id, None) or WorkerHealth(run=run, worker_id=attempt.worker_id)
    own.doubts.pop(attempt.subject, None)
    return own, [health for health in found.values() if health.doubts.pop(attempt.subject, None)]


def _own_and_failing(run_id: UUID, worker_id: UUID) -> QuerySet[WorkerHealth]:
    return WorkerHealth.objects.filter(Q(streak__gt=0) | Q(worker=worker_id), run=run_id)


def _save(health: WorkerHealth) -> None:
    health.save()
    run, workers = str(health.run_id), Worker.objects.only("set_aside")
    if (broken := _is_broken(health)) != (run in workers.get(pk=health.worker_id).set_aside):
        worker = workers.select_for_update(no_key=True).get(pk=health.worker_id)  # other runs write here too
        worker.set_aside.pop(run, None)
        worker.set_aside |= {run: health.reason} if broken else {}
        worker.save(update_fields=["set_aside"])
        wakeups.notify(wakeups.COORDINATOR, wakeups.WORK)


def _is_broken(health: WorkerHealth) -> bool:
    hopeless = not health.proven and health.streak >= HOPELESS_STREAK
    others_succeed = WorkerHealth.objects.filter(run=health.run_id, proven=True)
    return health.overturned >= MOST_OVERTURNED or (hopeless and others_succeed.exists())
