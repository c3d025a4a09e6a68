"""A run's turn: it learns what has finished, and takes a step if its rules say so."""

import logging
from collections import defaultdict
from collections.abc import Collection, Mapping
from uuid import UUID

from django.db import DatabaseError, InterfaceError, connection
from django.db.models import QuerySet

from optserver.coordinator import disk
from optserver.coordinator.stepping import Stale, Stepper
from optserver.runs import lifecycle
from optserver.runs.models import Evaluation, Run
from optserver.storage import wakeups

logger = logging.getLogger(__name__)

Shares = Mapping[Run, int]  # the slots that each run may count on


class Turns:
    """Takes turns in the calling thread, and keeps each run's stepper between them."""

    def __init__(self) -> None:
        self._steppers: dict[UUID, Stepper] = {}

    def keep_only(self, run_ids: Collection[UUID]) -> None:
        self._steppers = {run_id: stepper for run_id, stepper in self._steppers.items() if run_id in run_ids}

    def give(self, shares: Shares) -> None:
        still_open = defaultdict(list)
        for run_id, number in find_open(shares).values_list("run", "number"):
            still_open[run_id].append(number)
        for run, slots in shares.items():
            self._take(run, still_open[run.pk], slots)

    def _take(self, run: Run, still_open: list[int], slots: int) -> None:
        stepper = self._steppers.pop(run.pk, None)  # put back only if it is sure to match the database
        try:
            if stepper is None or stepper.run.revision != run.revision:
                stepper = Stepper(run, stepper.stopwatch if stepper else None)
            stepper.run = run
            stepper.advance(still_open, slots)
            self._steppers[run.pk] = stepper
        except Stale:
            wakeups.notify(wakeups.COORDINATOR)
        except (DatabaseError, InterfaceError) as error:
            if not disk.ran_out(error):
                raise
            disk.pause([run])
        except Exception as error:
            logger.exception("Run %s cannot take its next step", run.pk)
            lifecycle.pause(run, f"The next step failed ({type(error).__name__}: {error}). No result is lost.")


def find_open(runs: Collection[Run]) -> QuerySet[Evaluation]:
    return Evaluation.objects.filter(status__in=Evaluation.OPEN, run__in=list(runs))


def note_outage(error: Exception) -> None:
    logger.warning("The database is not answering, so runs wait: %s", error)
    connection.close()
