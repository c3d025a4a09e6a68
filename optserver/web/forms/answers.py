"""Answers to forms that js/projects/submit.js sends. Their page stays as it is, so an error loses nothing typed."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect

from optserver.core.errors import InputError, Place
from optserver.web.forms.problem_fields import MORE_RUN, START

RUN_LABELS: dict[Place, str] = {("run", field.key): field.label for field in START + MORE_RUN}


@dataclass(frozen=True)
class Fault:
    message: str
    field: str = ""
    """The name of the input, or of a whole section, that it is about."""
    row: int = 0
    """Which of the inputs of that name."""


class Faults(InputError):
    def __init__(self, faults: Sequence[Fault]) -> None:
        super().__init__("\n".join(fault.message for fault in faults))
        self.faults = faults


def describe(error: InputError) -> str:
    """The message for a page, where a setting goes by its field's label and not by its key."""
    if all(mistake.place in RUN_LABELS for mistake in error.mistakes):
        return "\n".join(f"{RUN_LABELS[mistake.place]}: {mistake.cause}" for mistake in error.mistakes)
    return str(error)


def is_from_script(request: HttpRequest) -> bool:
    return request.headers.get("Accept") == "application/json"


def go_to(request: HttpRequest, path: str) -> HttpResponse:
    return JsonResponse({"go_to": path}) if is_from_script(request) else redirect(path)


def refuse(faults: Sequence[Fault], status: int) -> JsonResponse:
    """The one shape in which a page's script is told of an error."""
    whole = "\n".join(fault.message for fault in faults)
    return JsonResponse({"error": whole, "faults": [asdict(fault) for fault in faults]}, status=status)


def require_version(request: HttpRequest, stored: str) -> None:
    """Refuses to overwrite what somebody else saved while the form was open."""
    if request.POST.get("version") != stored:
        raise InputError(
            "Somebody else saved a change while you were editing, so yours is not saved. "
            "Open this page in a new tab, and carry your changes over."
        )
