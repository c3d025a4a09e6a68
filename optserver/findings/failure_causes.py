"""A run's failures by cause, each with a sample log and the ranges of variables behind it."""

import math
from dataclasses import dataclass

import numpy as np
from django.db.models import QuerySet

from optserver.core.analysis import causes, regions
from optserver.core.arrays import Ints
from optserver.core.space import Space
from optserver.core.variables import Variable
from optserver.runs import results
from optserver.runs.models import Attempt, Run
from optserver.runs.solves import read_case_state

MOST_CAUSES = 12  # told one by one; the rest are counted together
OTHERS = "other causes"
LOG_LINES = 12
LOG_CHARACTERS = 2000


@dataclass(frozen=True)
class Condition:
    """A variable between two ends, which are None where it is open. A choice is between the indices beside it."""

    variable: str
    above: float | None
    below: float | None


@dataclass(frozen=True)
class FailureRegion:
    conditions: list[Condition]
    failures: int
    """Of this cause, inside the region."""
    successes: int
    text: str
    """Such as "31 of 33 had x3 > 0.85"."""
    alternatives: list[str]
    """Conditions on other variables that fit these failures as well, such as "x5 < 2"."""


@dataclass(frozen=True)
class Cause:
    cause: str
    count: int
    regions: list[FailureRegion]
    """Empty unless the results support one."""
    sample: int
    """The number of its latest evaluation, whose reason and end of log follow."""
    reason: str
    log: str
    is_earlier: bool
    """Whether that evaluation is an earlier result, whose log this run does not have."""


@dataclass(frozen=True)
class Failures:
    failed: int
    succeeded: int
    excluded: int
    """Failures that a user has excluded. They count nowhere else here."""
    causes: list[Cause]
    """The commonest first."""


def failures(run: Run, with_logs: bool = True) -> Failures:
    found = results.load(run)
    failed = np.flatnonzero(found.failed & ~found.excluded)
    groups = [(cause, failed[places]) for cause, places in causes.group([found.reasons[r] for r in failed]).items()]
    if len(groups) > MOST_CAUSES + 1:
        groups[MOST_CAUSES:] = [(OTHERS, np.sort(np.concatenate([rows for _, rows in groups[MOST_CAUSES:]])))]
    samples = [int(found.numbers[rows[-1]]) for _, rows in groups]
    attempts = Attempt.objects.filter(evaluation__run=run, evaluation__number__in=samples, state=Attempt.State.FAILED)
    logs = _read_logs(attempts) if with_logs else {}
    described = [
        Cause(
            cause=cause,
            count=len(rows),
            regions=_describe_regions(found, rows),
            sample=sample,
            reason=found.reasons[rows[-1]],
            log=_end_of(logs.get(sample, "")),
            is_earlier=not found.own[rows[-1]],
        )
        for (cause, rows), sample in zip(groups, samples, strict=True)
    ]
    succeeded, excluded = int((found.succeeded & ~found.excluded).sum()), int((found.failed & found.excluded).sum())
    return Failures(len(failed), succeeded, excluded, described)


def _read_logs(attempts: QuerySet[Attempt]) -> dict[int, str]:
    """The last of each evaluation, but not that of a case which has succeeded since."""
    rows = attempts.values_list("evaluation__number", "log", "evaluation__cases", "case")
    return {number: log for number, log, cases, case in rows if not cases or read_case_state(cases, case).reason}


def _describe_regions(found: results.Results, rows: Ints) -> list[FailureRegion]:
    """Judged against successes only: a design that failed for another cause may never have got as far as this one.

    But it may have got past it, as may a pruned one. So a region must also stand out among all designs that ended.
    Only fidelities at which the cause has struck count, since each level is given designs of another region.
    """
    variables, succeeded = found.problem.variables, found.succeeded & ~found.excluded
    active = np.where(Space(found.problem).find_inactive(found.points), np.nan, found.points)
    is_alike = np.isin(found.fidelities, found.fidelities[rows]) & ~found.excluded
    compared = np.union1d(rows, np.flatnonzero(succeeded & is_alike))
    ended = np.flatnonzero((succeeded | found.failed | found.pruned) & is_alike)
    points, failed = active[compared], found.failed[compared]
    is_choice = np.array([v.type == "choice" for v in variables])

    def put_in_words(region: regions.Region) -> str:
        return " and ".join(_in_words(variables[limit.column], limit) for limit in region)

    described = []
    for region in regions.failure_regions(points, failed, is_choice):
        within = regions.inside(region, active)
        if not regions.is_evident(within[ended], np.isin(ended, rows)):
            continue
        count = int(within[rows].sum())
        conditions = [Condition(variables[c.column].name, _finite(c.low), _finite(c.high)) for c in region]
        text = f"{count:,} of {len(rows):,} had {put_in_words(region)}"
        alternatives = list(map(put_in_words, regions.find_alternatives(region, points, failed, is_choice)))
        described.append(FailureRegion(conditions, count, int(within[succeeded].sum()), text, alternatives))
    return described


def _in_words(variable: Variable, limit: regions.Range) -> str:
    if variable.type == "choice":
        among = (str(choice) for index, choice in enumerate(variable.choices) if limit.low < index < limit.high)
        return f"{variable.name} = {' or '.join(among)}"
    low, high = (f"{end:.15g} {variable.unit}".strip() for end in (limit.low, limit.high))
    if limit.high == math.inf:
        return f"{variable.name} > {low}"
    return f"{variable.name} < {high}" if limit.low == -math.inf else f"{low} < {variable.name} < {high}"


def _finite(end: float) -> float | None:
    return end if math.isfinite(end) else None


def _end_of(log: str) -> str:
    return "\n".join(log[-LOG_CHARACTERS:].rstrip().splitlines()[-LOG_LINES:]).lstrip("\n")
