"""Turns a run's events into updates, and keeps its front so that no update has to load the whole run."""

import time
from dataclasses import replace
from uuid import UUID

import numpy as np

from optserver.core.analysis.progress import Box, hypervolumes
from optserver.core.arrays import Ints
from optserver.core.front import RunningFront
from optserver.runs import events, guests, results
from optserver.runs.allowance import Allowance
from optserver.runs.ranking import Ranking, allows_for_noise
from optserver.web.live import messages
from optserver.web.live.findings import REST

MOST_ROWS = 3000  # in one update; a page that is further behind loads a snapshot, which is smaller and quicker
STATE_SECONDS = 2.0  # workers come and go without an event, so the state is also sent this often while it changes
HYPERVOLUME_SECONDS = 1.0  # the least time between two measurements
OWN_KINDS = (events.RUN, events.EVALUATIONS, events.GENERATIONS)


class LiveFront:
    """Unlike an algorithm's history, it must also let go of a result, when a user excludes or corrects one."""

    def __init__(self, objectives: int) -> None:
        self._objectives = np.empty((0, objectives))
        self._eligible = np.empty(0, dtype=bool)
        self._front = RunningFront()
        self.rows: Ints = np.empty(0, dtype=np.int64)
        self.is_measured = False
        """Whether the last `hypervolumes` still hold. A correction may change them, though the rows stay the same."""

    def learn(self, found: results.Results) -> None:
        rows, eligible, values = found.numbers - 1, found.contenders, found.rank_values
        if (missing := rows.max(initial=-1) + 1 - len(self._eligible)) > 0:
            self._objectives = np.pad(self._objectives, ((0, missing + 1024), (0, 0)))
            self._eligible = np.pad(self._eligible, (0, missing + 1024))
        is_same = eligible & (self._objectives[rows] == values).all(axis=1)
        newcomers, withdrawn = rows[eligible & ~self._eligible[rows]], rows[~is_same & self._eligible[rows]]
        self._objectives[rows], self._eligible[rows] = values, eligible
        self.is_measured &= not (len(newcomers) or len(withdrawn))
        if len(withdrawn):
            self._front, newcomers = RunningFront(), np.flatnonzero(self._eligible)
        self._front.admit(newcomers)
        self.rows = self._front.find_rows(self._objectives)

    def hypervolumes(self) -> messages.Message:
        rows, self.is_measured = np.flatnonzero(self._eligible), True
        if not len(rows):
            return {"evaluations": [], "values": []}
        feasible = self._objectives[rows]
        places, volumes = hypervolumes(feasible, Box.around(self._objectives[self.rows], feasible))
        return {"evaluations": rows[places] + 1, "values": volumes.round(6)}


class Reader:
    """Its methods use the database, and are called one at a time."""

    def __init__(self, run_id: UUID, is_for_guests: bool = False) -> None:
        self._run_id = run_id
        self.cursor = events.cursor(run_id)
        self._run = guests.load_run(run_id, is_for_guests)
        self._front = LiveFront(len(self._run.problem.objectives))
        self._allowance, self._is_ranked, self._is_erratic = Allowance(), False, False
        self._noise: messages.Message = {}
        self._rank()
        self._state: messages.Message = {}
        self._state_due = self._hypervolume_due = 0.0
        self.hypervolume = ""
        """The latest message on it."""

    def advance(self) -> str | None:
        """The update for pages that stood at `cursor`, which it moves on; None if there is no news."""
        changes = events.since(self._run_id, self.cursor)
        front, noise = self._front.rows, self._noise
        message, found = self._describe(changes)
        if events.RUN in changes.subjects or time.monotonic() >= self._state_due:
            self._run = guests.load_run(self._run_id, self._run.is_for_guest)
            self._state_due = time.monotonic() + STATE_SECONDS
            before, self._state = self._state, messages.state_of(self._run)
            if before | {"seconds": 0} != self._state | {"seconds": 0} or events.RUN in changes.subjects:
                message["run"] = self._state
        self._follow_front(found, has_changed=events.RUN in changes.subjects)
        if not np.array_equal(front, self._front.rows):
            message["front"] = self._front.rows + 1
        if noise != self._noise:
            message["noise"] = self._noise
        self.cursor = changes.cursor
        return messages.as_json(message) if changes.subjects or message.keys() & {"run", "front", "noise"} else None

    def _follow_front(self, found: results.Results | None, has_changed: bool) -> None:
        """With noise, one result may change every estimate. A run that is too fast for that is ranked now and then."""
        if (has_changed or found is not None) and allows_for_noise(self._run):
            self._is_ranked = False
        if not self._is_ranked and (has_changed or self._allowance.is_left):
            self._rank()
        elif found is not None and not self._is_erratic:
            as_measured = Ranking.as_measured(len(found), len(found.problem.objectives))
            self._front.learn(replace(found, known_ranking=as_measured))

    def _rank(self) -> None:
        with self._allowance.spend():
            found = results.load(self._run)
            self._noise = messages.noise_of(found)
            self._front.learn(found)
        self._is_ranked, self._is_erratic = True, found.ranking.is_erratic

    @property
    def may_measure(self) -> bool:
        """Whether the results have changed since `measure`, and that has rested for long enough."""
        is_stale = not self._front.is_measured
        return is_stale and len(self._run.problem.objectives) > 1 and time.monotonic() >= self._hypervolume_due

    def measure(self) -> None:
        started = time.monotonic()
        self.hypervolume = messages.as_json({"hypervolume": self._front.hypervolumes()})
        self._hypervolume_due = started + max(REST * (time.monotonic() - started), HYPERVOLUME_SECONDS)

    def catch_up(self, after: int) -> str:
        """The update that brings a page from its own cursor to `cursor`."""
        changes = events.since(self._run_id, after, most=MOST_ROWS)
        too_many = len(changes.subjects.get(events.EVALUATIONS, ())) > MOST_ROWS
        if too_many or changes.cursor < self.cursor or after > events.cursor(self._run_id):
            return messages.as_json({"reload": True})
        message, _ = self._describe(changes)
        return messages.as_json(
            message
            | {"cursor": self.cursor, "run": self._fresh_state(), "front": self._front.rows + 1, "noise": self._noise}
        )

    def _fresh_state(self) -> messages.Message:
        return self._state | {"seconds": self._run.seconds}

    def _describe(self, changes: events.Changes) -> tuple[messages.Message, results.Results | None]:
        others = {kind: sorted(subjects) for kind, subjects in changes.subjects.items() if kind not in OWN_KINDS}
        message: messages.Message = {"cursor": changes.cursor, "events": others}
        found = None
        if numbers := changes.subjects.get(events.EVALUATIONS):
            found = results.load(self._run, numbers, with_other_outputs=True)
            message |= {"reload": True} if len(found) > MOST_ROWS else {"evaluations": messages.evaluations_of(found)}
        if numbers := changes.subjects.get(events.GENERATIONS):
            message["generations"] = messages.generations_of(self._run, numbers)
        return message, found
