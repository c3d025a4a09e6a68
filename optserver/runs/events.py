"""A run's events: numbered under the run's row lock, so that a reader who follows the numbers misses none."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, wraps
from typing import TypeVar
from uuid import UUID

from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery

from optserver.runs.models import Event, Run
from optserver.storage import wakeups

RUN = "run"  # its state or settings
EVALUATIONS = "evaluations"  # subjects: their numbers
GENERATIONS = "generations"  # subjects: their numbers

Found = TypeVar("Found")


@contextmanager
def locked(run_id: UUID) -> Iterator[Run]:
    """A transaction that holds the run's row lock. Every change to a run or its evaluations happens in one."""
    with transaction.atomic():
        yield Run.objects.select_for_update(no_key=True).get(pk=run_id)


def publish(run: Run, kind: str, subjects: Iterable[int] = ()) -> None:
    """Call it inside `locked`."""
    Event.objects.create(run_id=run.pk, number=cursor(run.pk) + 1, kind=kind, subjects=list(subjects))
    wakeups.notify(wakeups.run_topic(run.pk))


def cursor(run_id: UUID) -> int:
    """The number of the last event. Read it before the rows that it is to stand for."""
    return Event.objects.filter(run=run_id).order_by("-number").values_list("number", flat=True).first() or 0


def cached_until_changed(maxsize: int) -> Callable[[Callable[..., Found]], Callable[..., Found]]:
    """Keeps what a function of a run has found until the run's next event, for the latest `maxsize` answers."""

    def decorate(find: Callable[..., Found]) -> Callable[..., Found]:
        @lru_cache(maxsize)
        def find_at(run_id: UUID, cursor: int, *arguments: Hashable) -> Found:
            return find(Run.objects.get(pk=run_id), *arguments)  # read after the cursor that stands for it

        @wraps(find)
        def find_now(run: Run, *arguments: Hashable) -> Found:
            return find_at(run.pk, run.cursor if hasattr(run, "cursor") else cursor(run.pk), *arguments)

        return find_now

    return decorate


def with_cursors(runs: QuerySet[Run]) -> QuerySet[Run]:
    """Spares `cached_until_changed` a query for each run of a list."""
    latest = Event.objects.filter(run=OuterRef("pk")).order_by("-number").values("number")[:1]
    return runs.annotate(cursor=Subquery(latest))


@dataclass(frozen=True)
class Changes:
    cursor: int
    subjects: dict[str, set[int]]
    """For each kind of event that came: what it was about."""


def since(run_id: UUID, after: int, most: int = 2000) -> Changes:
    """What up to `most` events past a cursor touched."""
    subjects: dict[str, set[int]] = defaultdict(set)
    found = Event.objects.filter(run=run_id, number__gt=after).order_by("number")
    for number, kind, touched in found.values_list("number", "kind", "subjects")[:most]:
        subjects[kind].update(touched)
        after = number
    return Changes(after, dict(subjects))
