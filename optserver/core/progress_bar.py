"""The progress of `minimize`, in a terminal or a notebook."""

import sys

from tqdm import tqdm

from optserver.core.history import History
from optserver.core.noise import assess_quickly, name_estimates

QUIET_SECONDS = 2.0  # a run that is over sooner shows no bar, unless one is asked for
FORMAT = "{l_bar}{bar}| {n:.6g}/{total} [{elapsed}<{remaining}{postfix}]"


class ProgressBar:
    """Unless `is_shown` decides, it is shown where somebody watches, and not in a log."""

    def __init__(self, history: History, is_shown: bool | None) -> None:
        self._history = history
        is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._bar = tqdm(
            total=history.problem.run.budget,
            disable=not (is_watched if is_shown is None else is_shown),
            delay=0 if is_shown else QUIET_SECONDS,
            bar_format=FORMAT,
        )

    def update(self) -> None:
        if not self._bar.disable:
            self._bar.set_postfix_str(self._describe(), refresh=False)
            self._bar.update(float(self._history.costs[~self._history.pending].sum()) - self._bar.n)

    def close(self) -> None:
        self._bar.close()

    def _describe(self) -> str:
        history, problem = self._history, self._history.problem
        parts, assessment = [], assess_quickly(history)
        if len(front := assessment.front) and len(problem.objectives) == 1:
            name, measured = problem.objectives[0].name, history.objectives[front[0], 0] * problem.signs[0]
            estimate = name_estimates(problem, assessment.estimates[front[0]], assessment.stds[front[0]]).get(name)
            parts.append(f"best {name} {estimate or f'{measured:.6g}'}")
        elif problem.objectives:
            parts.append(f"{len(front)} on the front" if len(front) else "none feasible yet")
        if failed := int(history.failed.sum()):
            parts.append(f"{failed} failed")
        return ", ".join(parts)
