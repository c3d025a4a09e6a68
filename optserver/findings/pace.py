"""How long a run will still take."""

import numpy as np

from optserver.dispatch import eligibility
from optserver.runs.models import Evaluation, Run

RECENT = 64  # results; fewer follow a change of pace sooner, and make the estimate jumpier
STEP_SECONDS = 5.0  # a gap between results that is this much longer than the slowest of them was a pause


def seconds_per_result(run: Run, slots: int) -> float | None:
    """For each unit of the budget, lately. None before the first, and while no worker offers a slot."""
    solved = run.evaluations.exclude(origin=Evaluation.Origin.EARLIER).filter(finished_at__isnull=False)
    recent = list(solved.order_by("-number").values_list("finished_at", "seconds", "cost")[:RECENT])
    if not recent or not slots:
        return None
    times = np.sort([finished.timestamp() for finished, *_ in recent if finished])
    seconds = np.array([taken or 0.0 for _, taken, _ in recent])
    gaps = np.minimum(np.diff(times), seconds.max() + STEP_SECONDS)
    at_best = seconds.mean() / min(slots, eligibility.most_at_once(run) or slots)
    return float(max(gaps.sum() / len(times), at_best) / np.mean([cost for *_, cost in recent]))
