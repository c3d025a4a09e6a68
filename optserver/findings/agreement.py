"""What a run has spent at each fidelity, and how well each cheap level agrees with the last."""

from dataclasses import dataclass

import numpy as np

from optserver.core import blas
from optserver.core.analysis.ranks import spearman
from optserver.core.arrays import Floats
from optserver.core.costs import expect_costs
from optserver.core.history import FULL_FIDELITY
from optserver.core.search.multifidelity import tuning
from optserver.core.search.multifidelity.levels import Levels, choose_links, is_broken
from optserver.runs import events, replay, results
from optserver.runs.models import Run

FEWEST_PAIRS = 4  # designs with results at both levels, before anything is said of a level's agreement or worth
MOST_OUTPUTS, MOST_SHOWN_PAIRS = 12, 300


@dataclass(frozen=True)
class OutputAgreement:
    name: str
    unit: str
    offset: float
    """The median of the cheap value less the last level's."""
    share: float | None
    """The same as a share of the last level's value, if that is never near 0."""
    rank_correlation: float | None
    """Spearman's: 1 if both levels put the designs in the same order. None with few pairs, or a constant output."""
    cheap: list[float]
    last: list[float]


@dataclass(frozen=True)
class LevelAccount:
    name: str
    cost: float
    """Of one solve, against the last level's 1."""
    is_measured: bool
    solves: int
    """Of the run's own, finished."""
    failed: int
    spent: float
    evaluations: list[int]
    """The numbers, at the last level, of the designs that have a result at this one too."""
    outputs: list[OutputAgreement]
    warning: str
    """Why it is not worth its cost; empty if it may be."""


def compare_levels(run: Run) -> list[LevelAccount]:
    """From the cheapest level; none if the problem has no fidelities."""
    return _compare_levels(run) if run.problem.fidelities else []


@events.cached_until_changed(maxsize=64)
def _compare_levels(run: Run) -> list[LevelAccount]:
    history = replay.build_history(found := results.load(run))
    costs, accounts = expect_costs(history), []
    if run.problem.objectives:
        levels = Levels(history)
        rows, warnings = levels.rows, _warn(levels, costs)
    else:
        rows, warnings = np.empty((0, len(costs)), dtype=np.int64), {}
    is_usable = np.r_[history.succeeded, False]
    for fidelity, level in enumerate(run.problem.levels):
        calls = found.calls & (found.fidelities == fidelity)
        pairs = rows[:, [fidelity, FULL_FIDELITY]]
        pairs = pairs[is_usable[pairs].all(axis=1) & (fidelity != FULL_FIDELITY)]
        account = LevelAccount(
            level.name,
            float(costs[fidelity]),
            is_measured=level.cost is None and fidelity != FULL_FIDELITY,
            solves=int(calls.sum()),
            failed=int((calls & found.failed).sum()),
            spent=float(found.costs[calls].sum()),
            evaluations=found.numbers[pairs[-MOST_SHOWN_PAIRS:, 1]].tolist(),
            outputs=_compare_outputs(found, found.values[pairs[:, 0]], found.values[pairs[:, 1]]),
            warning=warnings.get(fidelity, ""),
        )
        accounts.append(account)
    return accounts[::-1]


def _compare_outputs(found: results.Results, cheap: Floats, last: Floats) -> list[OutputAgreement]:
    problem = found.problem
    compared: list[OutputAgreement] = []
    for column, name in enumerate(problem.output_names if len(last) else ()):
        if not problem.formulas.is_known(name) and len(compared) < MOST_OUTPUTS:
            ours, true = cheap[:, column], last[:, column]
            has_one_sign = (true > 0).all() or (true < 0).all()
            agreement = OutputAgreement(
                name,
                problem.units.get(name, ""),
                float(np.median(ours - true)),
                float(np.median((ours - true) / abs(true))) if has_one_sign else None,
                spearman(ours, true) if len(true) >= FEWEST_PAIRS else None,
                ours[-MOST_SHOWN_PAIRS:].tolist(),
                true[-MOST_SHOWN_PAIRS:].tolist(),
            )
            compared.append(agreement)
    return compared


def _warn(levels: Levels, costs: Floats) -> dict[int, str]:
    """For each level that the search would set aside now."""
    with blas.one_thread(), np.errstate(all="ignore"):
        used = [FULL_FIDELITY, *(link.cheap for link in choose_links(levels, costs))]
    problem, warnings = levels.history.problem, {}
    for cheap in set(range(len(costs))).difference(used):
        dear = max(fidelity for fidelity in used if fidelity < cheap)
        name, other, share = problem.name_fidelity(cheap), problem.name_fidelity(dear), costs[cheap] / costs[dear]
        if is_broken(levels, cheap):
            warnings[cheap] = f"{name} is not worth its cost: it fails for most designs."
        elif share >= tuning.DEAREST:
            warnings[cheap] = f"{name} is not worth its cost: a solve costs {share:.0%} as much as one at {other}."
        elif (count := len(levels.find_pairs(dear, cheap))) >= FEWEST_PAIRS:
            warnings[cheap] = f"{name} is not worth its cost: on {count:,} designs it told too little about {other}."
    return warnings
