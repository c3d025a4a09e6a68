"""A team's licences, and whether they are enough for a problem."""

from collections.abc import Iterator

from django.contrib.auth.models import User

from optserver.core.errors import InputError
from optserver.core.problem import Problem
from optserver.core.solver import MOST_SEATS
from optserver.runs.models import Licence
from optserver.storage import wakeups
from optserver.teams import audit_log
from optserver.teams.models import Team
from optserver.teams.names import checked_name


def set_seats(team: Team, name: str, seats: int | str, user: User | None) -> Licence:
    """Solvers under way keep their seats. With 0, no further one starts."""
    text = str(seats).strip()
    if not text.isdecimal() or len(text) > 9 or int(text) > MOST_SEATS:
        raise InputError(f"a licence's seats are a whole number from 0 to {MOST_SEATS:,}, not '{text[:20]}'")
    licence, _ = team.licences.update_or_create(name=checked_name(name), defaults={"seats": int(text)})
    audit_log.add(user, f"set the seats of the licence {licence} to {licence.seats}", team)
    wakeups.notify(wakeups.WORK, wakeups.COORDINATOR)
    return licence


def list_needs(problem: Problem) -> dict[str, int]:
    """The seats that one solver holds, by licence."""
    return problem.solver.licences if problem.solver else {}


def describe_shortages(team: Team, problem: Problem) -> Iterator[str]:
    """Why not even one solver could start."""
    owned = dict(team.licences.values_list("name", "seats")) if list_needs(problem) else {}
    for name, needed in list_needs(problem).items():
        if name not in owned:
            yield f"the team has no count for the licence {name}"
        elif owned[name] < needed:
            yield f"an evaluation needs {needed} of the licence {name}, and the team has {owned[name]}"


def require_enough(team: Team, problem: Problem) -> None:
    if shortage := next(describe_shortages(team, problem), ""):
        raise InputError(f"{shortage}. An owner sets it on the Workers page; `optserver run` takes --licence NAME=N.")
