"""The progress of a run or a study: a bar in a terminal, a line now and then in a batch log."""

import math
import time
from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from optserver.coordinator import studies
from optserver.core.history import COST_ROUNDING
from optserver.dispatch import eligibility
from optserver.findings.stall import find_stall
from optserver.runs import events, results
from optserver.runs.allowance import Allowance
from optserver.runs.models import Evaluation, Run, Study
from optserver.runs.ranking import allows_for_noise

UPDATE_SECONDS = 0.5
LOG_SECONDS = 30.0
FIRST_WAIT_SECONDS = 5.0
STALL_SECONDS = 3.0  # between two looks for a stall, each of which reads the whole run


class _Display(ABC):
    def __init__(self) -> None:
        self._console = Console(stderr=True)
        self._bar = Progress(
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            TextColumn("{task.description}", markup=False),
            console=self._console,
            transient=True,
            speed_estimate_period=6 * 3600,  # solvers are slow
            disable=not self._console.is_terminal,
        )
        self._updated = self._logged = time.monotonic()
        self.finished, total, description = self._read()
        self._task = self._bar.add_task(description, total=total, completed=self.finished)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def update(self) -> None:
        if (now := time.monotonic()) - self._updated < UPDATE_SECONDS:
            return
        before, self._updated = self.finished, now
        self.finished, total, description = self._read()
        self._bar.update(self._task, total=total, completed=self.finished, description=description)
        if self._bar.disable and self.finished != before and now - self._logged > LOG_SECONDS:
            self._logged = now
            self._say(f"{self.finished}/{total} {description}")

    def _say(self, line: str) -> None:
        self._console.print(line, markup=False, highlight=False, soft_wrap=True)

    @abstractmethod
    def _read(self) -> tuple[int, int, str]:
        """The evaluations that have finished, the budget, and a few words on the results."""


class StudyDisplay(_Display):
    def __init__(self, study: Study) -> None:
        self._runs = studies.runs_of(study)
        self._budgets = [run.problem.run.budget for run in self._runs]
        super().__init__()

    def _read(self) -> tuple[int, int, str]:
        ended = self._runs.filter(state=Run.State.FINISHED, waiting=False).count()
        finished = Evaluation.objects.filter(
            run__in=self._runs, status__in=(Evaluation.Status.OK, Evaluation.Status.FAILED)
        )
        return round(finished.sum_costs()), sum(self._budgets), f"{ended} of {len(self._budgets)} runs finished"


class RunDisplay(_Display):
    def __init__(self, run: Run) -> None:
        self._run, self._cursor = run, events.cursor(run.pk)
        run.refresh_from_db(fields=["definition", "revision"])
        self._failed: dict[int, bool] = {}  # for each finished evaluation that cost budget
        self._costs: dict[int, float] = {}
        self._best: list[int] = []
        self._allowance, self._is_ranked, self._standing = Allowance(), False, ""
        self._take(results.load(run))
        self._stall_due, self._stalled_since = 0.0, 0
        self._notice = self._wait = ""
        self._wait_due = time.monotonic() + FIRST_WAIT_SECONDS
        super().__init__()

    def _read(self) -> tuple[int, int, str]:
        """Reads only what has changed."""
        changes = events.since(self._run.pk, self._cursor)
        self._cursor = changes.cursor
        revision = self._run.revision
        if events.RUN in changes.subjects:
            self._run.refresh_from_db(fields=["definition", "revision"])
        if self._run.revision != revision:  # the best may have been excluded, or a failure may be tried again
            self._failed, self._costs = {}, {}
            self._take(results.load(self._run))
        elif changed := changes.subjects.get(events.EVALUATIONS):
            self._take(results.load(self._run, changed.union(self._best)))
        if not self._is_ranked and self._allowance.is_left:
            with self._allowance.spend():
                self._rank(results.load(self._run))
        if generations := changes.subjects.get(events.GENERATIONS):
            self._say_notices(min(generations))
        if time.monotonic() > self._stall_due and self._allowance.is_left:
            self._say_stall()
        if time.monotonic() > self._wait_due:
            self._say_wait()
        spent = math.ceil(sum(self._costs.values()) - COST_ROUNDING)
        return spent, self._run.problem.run.budget, f"{self._standing}, {sum(self._failed.values())} failed"

    def _say_notices(self, first: int) -> None:
        noted = self._run.generations.filter(number__gte=first).exclude(notice="").order_by("number")
        for number, notice in noted.values_list("number", "notice"):
            if notice != self._notice:
                self._say(f"Generation {number}: {notice}")
            self._notice = notice

    def _say_wait(self) -> None:
        """A run that waits for a licence or in a queue would otherwise seem to hang."""
        self._run.refresh_from_db(fields=["deferred_since"])
        before, self._wait = self._wait, eligibility.describe_wait(self._run)
        self._wait_due = time.monotonic() + (LOG_SECONDS if self._wait else FIRST_WAIT_SECONDS)
        if self._wait and self._wait != before:
            self._say(self._wait)

    def _say_stall(self) -> None:
        with self._allowance.spend():
            stall, self._stall_due = find_stall(self._run), time.monotonic() + STALL_SECONDS
        if stall and stall.since != self._stalled_since:
            self._stalled_since = stall.since
            self._say(f"{stall} Ctrl-C stops the run and keeps every result; stop_when_stalled would do it for you.")

    def _take(self, found: results.Results) -> None:
        counted = np.flatnonzero(found.calls)
        self._failed.update(zip(found.numbers[counted].tolist(), found.failed[counted].tolist(), strict=True))
        self._costs.update(zip(found.numbers[counted].tolist(), found.costs[counted].tolist(), strict=True))
        self._is_ranked = False
        if found.is_whole or not allows_for_noise(found.run):  # a noisy result changes every estimate
            self._rank(found)

    def _rank(self, found: results.Results) -> None:
        rows = found.best_rows()
        self._best = found.numbers[rows].tolist()
        if not found.problem.objectives:
            best = f"{len(self._failed) - sum(self._failed.values())} ok"
        elif not found.front.any():
            best = "none feasible yet" if len(rows) else "no result yet"
        elif len(found.problem.objectives) == 1:
            name, value = found.problem.objectives[0].name, f"{found.values[rows[0], 0]:.6g}"
            estimate = found.list_estimates(rows[0]).get(name)
            best = f"best {name} {estimate} (measured {value})" if estimate and estimate.std else f"best {name} {value}"
        else:
            best = f"{len(rows)} on the front"
        self._standing, self._is_ranked = best, True
