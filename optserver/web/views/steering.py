"""What an editor does to a run from its pages. Each action is a form that a script sends; the answer is JSON."""

from collections.abc import Callable
from uuid import UUID

from django.contrib.auth.models import User
from django.http import Http404, HttpRequest, JsonResponse, QueryDict
from django.views.decorators.http import require_POST

from optserver.access import lookups
from optserver.core.errors import InputError, Mistake
from optserver.core.schema import refusal
from optserver.core.stopping import StoppingRules
from optserver.findings import solved_parts
from optserver.runs import lifecycle, notes, steering
from optserver.runs.models import Run
from optserver.teams.models import Role
from optserver.web.forms import answers, explore_query
from optserver.web.forms.cells import read_number
from optserver.web.forms.design import read_design

LARGEST_NUMBER = 2**31 - 1  # of an evaluation or a note, as the database holds them


def _number(name: str, text: str) -> int | float:
    try:
        return read_number(text.strip())
    except InputError as error:
        raise refusal([Mistake(str(error), ("run", name) if name in lifecycle.ADJUSTABLE else (name,))], {}) from None


def _whole(form: QueryDict, name: str) -> int:
    number = _number(name, form.get(name, ""))
    if not 0 <= number <= LARGEST_NUMBER or number != int(number):
        raise InputError(f"{name}: should be a whole number from 0 to {LARGEST_NUMBER:,}")
    return int(number)


def _adjust(run: Run, form: QueryDict, user: User) -> None:
    """An empty field clears its rule."""
    typed = {key: form.get(key, "").strip() for key in lifecycle.ADJUSTABLE if key in form}
    cleared = dict(StoppingRules.from_dict({}))
    lifecycle.adjust(run, {key: _number(key, text) if text else cleared.get(key) for key, text in typed.items()}, user)


def _add_design(run: Run, form: QueryDict, user: User) -> int:
    return steering.add_design(run, read_design(form, run.problem), user).number


def _retry(run: Run, form: QueryDict, user: User) -> int:
    return steering.retry_failures(run, [_whole(form, "evaluation")] if "evaluation" in form else None, user)


def _try_again(run: Run, form: QueryDict, user: User) -> str:
    return steering.try_with_present_solver(run, _whole(form, "evaluation"), user).get_absolute_url()


def _solve_parts(run: Run, form: QueryDict, user: User) -> str:
    design, scatter = explore_query.read_design(form, run.problem), explore_query.read_scatter(form, run.problem)
    return solved_parts.solve_parts(run, design, scatter, _whole(form, "parts"), user).get_absolute_url()


def _keep_share(run: Run, form: QueryDict, user: User) -> str:
    design, scatter = explore_query.read_design(form, run.problem), explore_query.read_scatter(form, run.problem)
    share, budget = _number("percent", form.get("percent", "")) / 100, _whole(form, "budget")
    return solved_parts.continue_to_share(run, share, design, scatter, budget, user).get_absolute_url()


def _add_note(run: Run, form: QueryDict, user: User) -> int:
    about = _whole(form, "evaluation") if form.get("evaluation") else None
    return notes.add(run, user, form.get("text", ""), about).pk


def _remove_note(run: Run, form: QueryDict, user: User) -> None:
    if note := run.notes.filter(pk=_whole(form, "note")).first():
        notes.remove(note, user)


ACTIONS: dict[str, Callable[[Run, QueryDict, User], int | str | None]] = {
    "pause": lambda run, form, user: lifecycle.pause(run, user=user),
    "resume": lambda run, form, user: lifecycle.resume(run, user),
    "cancel": lambda run, form, user: lifecycle.cancel(run, user),
    "stop": lambda run, form, user: lifecycle.stop(run, user),
    "cancel-evaluation": lambda run, form, user: steering.cancel_evaluation(run, _whole(form, "evaluation"), user),
    "extend": lambda run, form, user: lifecycle.extend(run, _whole(form, "budget"), user),
    "exclude": lambda run, form, user: steering.set_excluded(run, _whole(form, "evaluation"), True, user),
    "include": lambda run, form, user: steering.set_excluded(run, _whole(form, "evaluation"), False, user),
    "shortlist": lambda run, form, user: notes.set_shortlisted(run, _whole(form, "evaluation"), True, user),
    "unlist": lambda run, form, user: notes.set_shortlisted(run, _whole(form, "evaluation"), False, user),
    "adjust": _adjust,
    "add-design": _add_design,
    "retry": _retry,
    "try-again": _try_again,
    "solve-parts": _solve_parts,
    "keep-share": _keep_share,
    "add-note": _add_note,
    "remove-note": _remove_note,
}


@require_POST
def steer(request: HttpRequest, run_id: UUID, action: str) -> JsonResponse:
    run = lookups.run(request, run_id, Role.EDITOR).run
    if action not in ACTIONS:
        raise Http404
    try:
        result = ACTIONS[action](run, request.POST, lookups.user(request))
    except InputError as error:
        return answers.refuse([answers.Fault(answers.describe(error))], 400)
    if action == "retry" and (remark := steering.describe_solver_changes(run)):
        return JsonResponse({"result": result, "remark": remark})
    return JsonResponse({"result": result})
