"""One design, typed in: a field `design.NAME` for each variable, with a choice as JSON, so that "1" is not 1."""

import json

from django.http import QueryDict

from optserver.core.errors import InputError, Mistake
from optserver.core.problem import Problem
from optserver.core.space import Space
from optserver.core.variables import Design, Value, Variable
from optserver.web.forms import cells
from optserver.web.forms.answers import Fault, Faults


def read_design(post: QueryDict, problem: Problem) -> Design:
    """A design that may be solved. Each mistake is shown at its field."""
    sent = {key.removeprefix("design."): post.get(key, "") for key in post if key.startswith("design.")}
    if sent.keys() != {variable.name for variable in problem.variables}:
        raise InputError("The project's variables have changed. Reload the page.")
    design, mistakes = {}, []
    for variable in problem.variables:
        try:
            design[variable.name] = read_value(variable, sent[variable.name].strip())
        except InputError as error:
            mistakes.append(Mistake(f"{variable.name} {error}", ("design", variable.name)))
    try:
        if not mistakes:
            return problem.design(Space(problem).allowed_point(design))
    except InputError as error:
        mistakes += error.mistakes
    raise Faults([Fault(mistake.cause, ".".join(map(str, mistake.place))) for mistake in mistakes])


def read_value(variable: Variable, text: str) -> Value:
    if variable.type != "choice":
        return cells.read_number(text)
    try:
        sent = json.loads(text, parse_int=float)  # a browser rounds long whole numbers so
    except (ValueError, RecursionError):
        sent = None
    exact = [choice for choice in variable.choices if json.dumps(choice) == text]
    if matches := exact or [c for c in variable.choices if (float(c) if type(c) is int else c) == sent]:
        return matches[0]
    raise InputError("no longer has that choice. Reload the page.")
