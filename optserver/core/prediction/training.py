"""The results that predictions are learned from, as columns of numbers."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist

from optserver.core import gate
from optserver.core.analysis.thinning import thinned
from optserver.core.arrays import Floats, Ints
from optserver.core.formulas import unwrap
from optserver.core.history import History
from optserver.core.noise import Assessment
from optserver.core.other_outputs import name_ends
from optserver.core.search.auto.observations import find_placeholders
from optserver.core.space import Space
from optserver.core.variables import is_finite
from optserver_worker.plain_values import make_plain

MOST_RESULTS = 1000  # a prediction costs the square of this
MOST_CONSIDERED = 10_000  # among which those are chosen
MOST_ELEMENTS = 32  # of a list whose elements each get a model
GROUPS, FOLDS = 20, 4


@dataclass(frozen=True)
class TrainingResults:
    space: Space
    rows: Ints
    """(n,): in the history."""
    points: Floats
    """(n, variables): the designs that succeeded."""
    values: dict[str, Floats]
    """(n,) for each numeric output; NaN where a result lacks it. A constraint on a list has its worst element."""
    lists: dict[str, Floats]
    """(n, elements) for each short list of numbers."""
    ends: dict[str, Floats]
    """(n, 2) for each list between two limits: its least and greatest element. The worst jumps between those."""
    failed_rows: Ints
    failed_points: Floats
    failure_rate: float
    is_noisy: bool

    @classmethod
    def gather(
        cls, history: History, assessment: Assessment, read_outputs: Callable[[Ints], Iterable[Mapping[str, Any]]]
    ) -> Self:
        """`read_outputs` gives what the solver returned for some rows.

        Only the last fidelity counts. A number such as 1e10 counts as a failure, and an outlier not at all.
        """
        problem, space = history.problem, history.space
        solved, failed = history.ok & ~assessment.outliers, history.failed.copy()
        with np.errstate(over="ignore"):
            failed[solved] = find_placeholders(history.objectives[solved], history.excesses[solved])
        # Noise is assessed by the objectives, so a plan without any has only its word for it.
        is_noisy = assessment.is_noisy if problem.objectives else assessment.is_erratic
        is_learned = solved & ~failed & (is_noisy | ~assessment.repeats.copies)
        rows = _choose_rows(history, np.flatnonzero(is_learned), assessment.front)
        values: dict[str, Floats] = defaultdict(lambda: np.full(len(rows), np.nan))
        listed: dict[str, dict[int, list[float]]] = defaultdict(dict)
        for place, (point, outputs) in enumerate(zip(history.points[rows], read_outputs(rows), strict=True)):
            if (verdict := gate.judge(problem, outputs, point, is_earlier=True)).values is None:
                continue
            for name, number in [
                *zip(problem.output_names, verdict.values, strict=True),
                *verdict.other_outputs.items(),
            ]:
                values[name][place] = number
            for name, value in (make_plain(outputs) | verdict.computed).items():
                if _is_short_list(elements := unwrap(value)):
                    listed[name][place] = elements
        lists = {name: _stack_lists(found, len(rows)) for name, found in listed.items()}
        pairs = {name: [values.pop(end) for end in name_ends(name) if end in values] for name in problem.output_names}
        banded = [c.name for c in problem.constraints if None not in c.limits and len(pairs.get(c.name, ())) == 2]
        failure_rate = failed.sum() / max((failed | solved).sum(), 1)
        failed_rows = _choose_rows(history, np.flatnonzero(failed), rows[:0])
        points = history.points
        return cls(
            space,
            rows,
            points[rows],
            dict(values),
            lists,
            {name: np.column_stack(pairs[name]) for name in banded},
            failed_rows,
            points[failed_rows],
            float(failure_rate),
            is_noisy,
        )

    @cached_property
    def features(self) -> Floats:
        return compute_features(self.space, self.points)

    @cached_property
    def groups(self) -> Ints:
        """(n,): results that lie close together share a group, and are held out together.

        A search ends in a heap of near copies, of which any model would predict one from the others.
        """
        return cdist(self.features, self.features[order_farthest_first(self.features, GROUPS)]).argmin(axis=1)

    @cached_property
    def weights(self) -> Floats:
        """(n,): each group weighs the same."""
        return 1 / np.bincount(self.groups)[self.groups]


def compute_features(space: Space, points: Floats) -> Floats:
    return space.features(space.to_unit(points))[0]


def _choose_rows(history: History, rows: Ints, kept: Ints, most: int = MOST_RESULTS) -> Ints:
    """In order: all of some rows or, if they are too many, those that are to be `kept` and those farthest apart."""
    if len(rows) <= most:
        return rows
    kept = thinned(np.intersect1d(kept, rows), most // 10)
    others = thinned(np.setdiff1d(rows, kept), MOST_CONSIDERED)
    return np.union1d(
        kept, others[order_farthest_first(history.space.features(history.unit[others])[0], most - len(kept))]
    )


def order_farthest_first(features: Floats, count: int) -> Ints:
    """At most `count` distinct rows, each the farthest from those before it."""
    rows, distances = [0], np.full(len(features), np.inf)
    while len(rows) < count:
        distances = np.minimum(distances, cdist(features, features[rows[-1:]])[:, 0])
        if not distances.max():
            break
        rows.append(int(distances.argmax()))
    return np.array(rows)


def _is_short_list(value: Any) -> bool:
    if not isinstance(value, list) or not 0 < len(value) <= MOST_ELEMENTS:
        return False
    return all(type(item) in (int, float) and is_finite(item) for item in value)


def _stack_lists(rows: dict[int, list[float]], count: int) -> Floats:
    """Lists of the usual length; any other counts as missing."""
    length = Counter(map(len, rows.values())).most_common(1)[0][0]
    return np.array(
        [rows[row] if len(rows.get(row, ())) == length else [np.nan] * length for row in range(count)], float
    )
