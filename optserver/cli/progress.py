"""The progress of a run or a study: a bar in a terminal, a line now and then in a batch log."""

import time
from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from optserver.coordinator import studies
from optserver.runs import events, results
from optserver.runs.models import Evaluation, Run, Study

UPDATE_SECONDS = 0.5
LOG_SECONDS = 30.0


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
            self._console.print(f"{self.finished}/{total} {description}", markup=False, soft_wrap=True)

    @abstractmethod
    def _read(self) -> tuple[int, int, str]:
        """The evaluations that have finished, the budget, and a few words on the results."""


class StudyProgress(_Display):
    def __init__(self, study: Study) -> None:
        self._runs = studies.runs_of(study)
        self._budgets = [run.problem.run.budget for run in self._runs]
        super().__init__()

    def _read(self) -> tuple[int, int, str]:
        ended = self._runs.filter(state=Run.State.FINISHED, waiting=False).count()
        finished = Evaluation.objects.filter(
            run__in=self._runs, status__in=(Evaluation.Status.OK, Evaluation.Status.FAILED)
        )
        return finished.count(), sum(self._budgets), f"{ended} of {len(self._budgets)} runs finished"


class RunProgress(_Display):
    def __init__(self, run: Run) -> None:
        self._run, self._cursor = run, events.cursor(run.pk)
        run.refresh_from_db(fields=["revision"])
        self._failed: dict[int, bool] = {}  # for each finished evaluation that cost budget
        self._best: list[int] = []
        self._description = self._take(results.load(run))
        super().__init__()

    def _read(self) -> tuple[int, int, str]:
        """Reads only what has changed."""
        changes = events.since(self._run.pk, self._cursor)
        self._cursor = changes.cursor
        if events.RUN in changes.subjects:
            self._run.refresh_from_db(fields=["revision"])
        if changed := changes.subjects.get(events.EVALUATIONS):
            self._description = self._take(results.load(self._run, changed.union(self._best)))
        return len(self._failed), self._run.problem.run.budget, self._description

    def _take(self, found: results.Results) -> str:
        counted = np.flatnonzero(found.calls)
        self._failed.update(zip(found.numbers[counted].tolist(), found.failed[counted].tolist(), strict=True))
        rows = found.best_rows()
        self._best = found.numbers[rows].tolist()
        if not found.front.any():
            best = "none feasible yet" if len(rows) else "no result yet"
        elif len(found.problem.objectives) == 1:
            best = f"best {found.problem.objectives[0].name} {found.values[rows[0], 0]:.6g}"
        else:
            best = f"{len(rows)} on the front"
        return f"{best}, {sum(self._failed.values())} failed"
