"""Whether a run has stopped improving, for its page, the API and the command line to say."""

from optserver.core.space import Space
from optserver.core.stopping.stall import Stall, measure_stall
from optserver.runs import events, replay, results
from optserver.runs.models import Run

LEAST_LENGTH = 20  # evaluations; a search that is still improving often goes ten without a gain
PER_VARIABLE = 2  # a model needs about this many results for each variable to find a new direction
GENERATIONS = 2  # of `ga` and `ipe`


@events.cached_until_changed(maxsize=64)
def find_stall(run: Run) -> Stall | None:
    """The run's stall, if it has lasted long enough to be worth a word."""
    problem, settings = run.problem, run.problem.run
    if settings.is_plan:  # it does not try to improve
        return None
    space, found = Space(problem), results.load(run)
    if (stall := found.ranking.stall) is None:
        stall = measure_stall(replay.build_history(found), settings.stall_tolerance)
    generations = GENERATIONS * settings.population if settings.uses("population") else 0
    return stall if stall.since and stall.length >= max(LEAST_LENGTH, PER_VARIABLE * space.dim, generations) else None


def describe_stall(run: Run) -> str:
    """Empty while the run is improving."""
    return str(find_stall(run) or "")
