"""Ask and tell: an optimization inside the user's own program."""

import logging
import math
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from optserver.core import gate, result_display
from optserver.core.arrays import Floats
from optserver.core.bare_numbers import name_bare_number
from optserver.core.case_results import CaseCollector, list_items, split_fidelity
from optserver.core.costs import CostMeter
from optserver.core.errors import InputError
from optserver.core.history import FULL_FIDELITY
from optserver.core.noise import Assessment, Estimate, assess, name_estimates
from optserver.core.plans import fit_budget
from optserver.core.problem import Problem
from optserver.core.progress_bar import ProgressBar
from optserver.core.readiness import check_readiness
from optserver.core.rounded_copies import ARITHMETIC, find_original, is_unchanged
from optserver.core.run_rules import HOPELESS, Action, Confirm, End, Ending, Propose, RunState, Wait, choose_action
from optserver.core.search.engine import Search
from optserver.core.settings import SEEDED_BATCH
from optserver.core.variables import Design

if TYPE_CHECKING:
    from pandas import DataFrame

    from optserver.core.analysis.fit import Fit
    from optserver.core.prediction.design import Predictions
    from optserver.core.prediction.explorer import Explorer

logger = logging.getLogger("optserver")

Returned = Mapping[str, Any] | float | None  # by a solver


@dataclass(frozen=True)
class Result:
    design: Design
    outputs: dict[str, Any]
    """All that the solver returned, with the values of formulas and curve objectives; empty for a failure."""
    reason: str = ""
    """Why it failed; empty if it did not."""
    estimates: dict[str, Estimate] = field(default_factory=dict)
    """With a noisy solver: the model's value of each objective, for the designs near the front."""
    is_outlier: bool = False
    """Whether it lies far from all that the other results suggest."""
    fidelity: str = ""
    """The name of the level at which it was solved; empty if the problem has none."""


class Optimizer:
    """Keywords are the keys of a problem's `[run]` table, and replace the problem's own."""

    def __init__(self, problem: Problem, algorithm: str | None = None, **settings: Any) -> None:
        if not isinstance(problem, Problem):
            raise InputError(
                f"expected a Problem, from Problem.load or Problem.from_dict, not {type(problem).__name__}"
            )
        chosen = settings | ({"algorithm": algorithm} if algorithm else {})
        problem = problem.with_settings(chosen)
        check_readiness(problem)
        self.problem = fit_budget(problem)
        self._search = Search(self.problem, self.problem.run)
        self._waiting: deque[int] = deque()
        self._results: dict[int, Result] = {}
        self._values: dict[int, Floats] = {}  # of the results that passed, with the worst element for a list
        self._cases = CaseCollector(self.problem)
        self._meter = CostMeter(self._search.history)
        self._seconds: dict[bytes, float] = defaultdict(float)  # of the cases told so far
        self._idle_since = time.monotonic()
        self._started: float | None = None
        self._end: End | None = None
        self._explorer: Explorer | None = None  # of the results so far

    @property
    def stop_reason(self) -> str:
        """Which stopping rule has ended the run; empty if none has. The clock starts at the first `ask`."""
        action = self._choose_action()
        return action.reason if isinstance(action, End) else ""

    def _choose_action(self, wanted: int = 0, most_failures: float = math.inf) -> Action:
        """The caller runs the solvers, and so decides how many designs are out, and when failures are too many."""
        if self._started is None:
            return Wait()
        history, seconds = self._search.history, time.monotonic() - self._started
        batch = int(history.pending.sum()) + wanted
        state = RunState(self.problem, history, seconds, batch, is_steady=True, most_failures=most_failures)
        action = self._end or choose_action(state)
        if isinstance(action, End) and action.ending is not Ending.NO_SUCCESS:
            self._end = action
        return action

    def ask(self, n: int | None = None) -> list[Design]:
        """`n` new designs, by default a batch; fewer as the run ends, and none when it is over.

        `ga` and `ipe` give what is left of one generation, by default all of it.
        With cases, a design is one item for each.
        """
        if n is not None and (not isinstance(n, Integral) or n < 1):
            raise InputError(f"ask for a whole number of designs, at least 1, not {n!r}")
        if self._started is None:
            self._started = time.monotonic()
        if self.stop_reason:
            return []
        run = self.problem.run
        count = int(n or run.batch or SEEDED_BATCH)
        enough = 1 if run.is_genetic else count
        while len(self._waiting) < enough and len(rows := self._propose(count - len(self._waiting))):
            self._waiting.extend(rows)
        most = count if n or not run.is_genetic else len(self._waiting)
        given = [self._waiting.popleft() for _ in range(min(most, len(self._waiting)))]
        history, self._idle_since = self._search.history, time.monotonic()
        solves = zip(map(self.problem.design, history.points[given]), history.fidelities[given].tolist(), strict=True)
        return [item for design, fidelity in solves for item in list_items(self.problem, design, fidelity)]

    def _propose(self, wanted: int) -> list[int]:
        action = self._choose_action(wanted)
        if not isinstance(action, Propose | Confirm):
            return []
        step = self._search.step(action.count) if isinstance(action, Propose) else self._search.confirm()
        if step.proposal.notice:
            logger.info("%s", step.proposal.notice)
        return step.rows.tolist()

    def tell(self, design: Mapping[str, Any], outputs: Returned, seconds: float | None = None) -> None:
        """Records a design's outputs, or None for a failure. A design never asked for costs no budget.

        Where one output is needed, a bare number will do.
        A rounded design takes the place of the one that was asked for.
        A design's further results count too, unless `noisy` is false.
        With cases, a design has its result once each of its items has been told.
        A fidelity's cost is measured by the solver's `seconds`: by default, the time since the last `ask` or `tell`.
        """
        if seconds is not None and not (isinstance(seconds, Real) and 0 <= seconds < math.inf):
            raise InputError(f"seconds should be a number, at least 0, not {seconds!r}")
        history, waited = self._search.history, time.monotonic() - self._idle_since
        design, fidelity = split_fidelity(self.problem, design)
        design, case = self._cases.split_item(design)
        point = self._search.space.point(design)
        fidelity = self._assume_last_level(point) if fidelity is None else fidelity
        asked = self._find_asked(point, fidelity)
        if asked is not None and self._keeps_asked_digits(history.points[asked], point):
            point = history.points[asked].copy()
        key, self._idle_since = point.tobytes() + bytes(fidelity), time.monotonic()
        self._seconds[key] += waited if seconds is None else seconds
        outputs = name_bare_number(self.problem, case, outputs)
        if case and (outputs := self._cases.add(key, case, outputs)) is None:
            return
        verdict, seconds = gate.judge(self.problem, outputs, point), self._seconds.pop(key)
        if asked is not None and self.problem.run.algorithm == "auto":  # a plan or a generation is given out whole
            history.told_digits.note(history.points[asked], point)
        if (row := asked) is None:
            if history.find_own_row(point, fidelity) in self._results and self.problem.run.noisy is False:
                return
            row = int(history.add(point[None], 0, fidelity)[0])
        elif (history.points[row] != point).any():
            history.move(row, point)
        elif row in self._waiting:
            self._waiting.remove(row)
        history.record(row, verdict)
        self._meter.note(np.array([row]), np.array([seconds], dtype=float))
        passed = {}
        if outputs is not None and verdict.values is not None:
            self._values[row] = verdict.values
            passed = _copied(dict(outputs)) | verdict.computed
            values = zip(self.problem.output_names, verdict.values.tolist(), strict=True)
            passed |= {name: value for name, value in values if name not in verdict.lists}
        level = self.problem.name_fidelity(fidelity)
        self._explorer = None
        self._results[row] = Result(self.problem.design(point), passed, verdict.reason, fidelity=level)

    def _find_asked(self, point: Floats, fidelity: int) -> int | None:
        """The row that waits for this result: one of this very design, or else one of which it is a rounded copy."""
        history = self._search.history
        if (first := history.find_own_row(point, fidelity)) >= 0:
            rows = history.find_repeats(first).tolist() if first in self._results else [first]
            if open_rows := [row for row in rows if row not in self._results]:
                return open_rows[0]
        given = np.setdiff1d(np.flatnonzero(history.pending & (history.fidelities == fidelity)), self._waiting)
        if not len(given) or not self._search.space.can_place(point[None])[0]:
            return None
        found = find_original(self.problem, history.points[given], point)
        return None if found is None else int(given[found])

    def _keeps_asked_digits(self, asked: Floats, told: Floats) -> bool:
        """Last bits make no other design. Single precision may put one just past a constraint, and so off the front."""
        if (np.abs(told - asked) <= ARITHMETIC * np.abs(asked)).all():
            return True
        return bool(is_unchanged(self.problem, asked, told).all() and not self._search.space.allows(told[None])[0])

    def _assume_last_level(self, point: Floats) -> int:
        """For an item that names no fidelity. A cheap result must never pass for one that counts."""
        for fidelity in range(1, len(self.problem.fidelities)):
            if self._find_asked(point, fidelity) is not None:
                name = self.problem.name_fidelity(fidelity)
                raise InputError(f"this design was asked for at the fidelity '{name}'; tell the item as it came")
        return FULL_FIDELITY

    def front(self) -> list[Result]:
        """The feasible results that nothing dominates, by the first objective; with one objective, the best.

        With a noisy solver they are chosen and sorted by their `estimates`.
        """
        assessment = self._assess()
        values = assessment.rank_values(self._search.history)
        return [self._describe(row, assessment) for row in sorted(assessment.front, key=lambda row: values[row, 0])]

    def results(self) -> list[Result]:
        """Every result told so far, failures too, in the order in which the designs were proposed."""
        assessment = self._assess()
        return [self._describe(row, assessment) for row in sorted(self._results)]

    def predict(self, design: Mapping[str, Any]) -> "Predictions":
        """The `mean` and `std` of each numeric output, by its name, as the results so far suggest them."""
        return self.explore().predict(design)

    def explore(self) -> "Explorer":
        """The models of the results so far, for importance, active constraints and tolerances."""
        from optserver.core.prediction.explorer import Explorer  # on use, since it takes all of SciPy

        if self._explorer is None:
            history, results = self._search.history, self._results
            self._explorer = Explorer(history, lambda rows: (results[row].outputs for row in rows))
        return self._explorer

    def fit(self) -> "Fit":
        """Where one objective fits curves: each parameter's interval, and those that the data cannot tell apart."""
        from optserver.core.analysis.fit import assess_history  # loads SciPy

        return assess_history(self._search.history, self._assess())

    def to_dataframe(self) -> "DataFrame":
        """`results()` as a pandas table, with the columns of an export."""
        rows = sorted(self._results)
        feasible, front = self._search.history.feasible[rows], np.isin(rows, self._assess().front)
        values = [self._values.get(row) for row in rows]
        return result_display.make_dataframe(self.problem, self.results(), values, feasible, front)

    def __repr__(self) -> str:
        return f"<Optimizer: {result_display.summarize(self.problem, self.results(), self.front())}>"

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        return result_display.render_html(self.problem, self.results(), self.front())

    def _assess(self) -> Assessment:
        return assess(self._search.history, is_over=self._started is None or self._end is not None)

    def _describe(self, row: int, assessment: Assessment) -> Result:
        estimates = name_estimates(self.problem, assessment.estimates[row], assessment.stds[row])
        if not estimates and not assessment.outliers[row]:
            return self._results[row]
        return replace(self._results[row], estimates=estimates, is_outlier=bool(assessment.outliers[row]))


def minimize(
    solve: Callable[[Design], Returned], problem: Problem, *, progress: bool | None = None, **settings: Any
) -> Optimizer:
    """Runs `solve` on each design in turn until the run is over. An exception in it fails that design only.

    If none of the first `HOPELESS` designs succeeds, it gives up and logs why.
    A progress bar is shown in a terminal or a notebook, unless `progress` says otherwise.
    """
    optimizer = Optimizer(problem, **settings)
    for _ in solve_in_turn(optimizer, solve, progress):
        pass
    if _all_failed(optimizer):
        logger.warning("No evaluation succeeded. The first failed with: %s", optimizer.results()[0].reason)
    return optimizer


def solve_in_turn(optimizer: Optimizer, solve: Callable[[Design], Returned], progress: bool | None) -> Iterator[None]:
    """Yields after each result, until the run is over."""
    with closing(ProgressBar(optimizer._search.history, progress)) as bar:
        for design in chain.from_iterable(iter(optimizer.ask, [])):
            optimizer.tell(design, _attempt(solve, design))
            bar.update()
            yield
            if isinstance(optimizer._choose_action(most_failures=HOPELESS), End):
                break


def _copied(value: Any) -> Any:
    """A solver may fill the same arrays again for its next design."""
    if type(value) is dict:
        return {key: _copied(item) for key, item in value.items()}
    return value.copy() if isinstance(value, list | dict | np.ndarray) else value


def _all_failed(optimizer: Optimizer) -> bool:
    return bool(results := optimizer._results.values()) and all(result.reason for result in results)


def _attempt(solve: Callable[[Design], Returned], design: Design) -> Returned:
    try:
        return solve(dict(design))
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}
