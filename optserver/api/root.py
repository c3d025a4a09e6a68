"""The HTTP API, for users and workers."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import pydantic_core
from django.conf import settings
from django.core.exceptions import PermissionDenied, RequestDataTooBig
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin
from ninja import NinjaAPI, Swagger
from ninja.errors import AuthenticationError, HttpError, ValidationError, ValidationErrorContext
from ninja.operation import Operation
from ninja.parser import Parser
from ninja.renderers import JSONRenderer

from optserver.api import (
    accounts,
    analysis,
    evaluations,
    experiments,
    exploring,
    maps,
    notifications,
    projects,
    runs,
    sharing,
    studies,
    teams,
    transfer,
    worker_status,
    workers,
)
from optserver.api.auth import PersonalToken
from optserver.coordinator import disk
from optserver.core.errors import InputError, Mistake
from optserver.core.schema import list_mistakes, refusal

DESCRIPTION = (
    "Send a personal token, made on your account page, as `Authorization: Bearer TOKEN`. Viewers may read, and editors "
    "may change, unless a route says otherwise. An error is JSON: `detail` is its message, and `mistakes` lists the "
    "`place` and `cause` of each value at fault."
)


class _StrictParser(Parser):
    def parse_body(self, request: HttpRequest) -> dict[str, Any]:
        """Refuses NaN and broken Unicode, which Python's own reader lets through."""
        return pydantic_core.from_json(request.body, allow_inf_nan=False)


class _StrictRenderer(JSONRenderer):
    json_dumps_params = {"allow_nan": False}


class _Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        """What a generated client calls its method."""
        return operation.view_func.__name__

    def validation_error_from_error_contexts(self, error_contexts: list[ValidationErrorContext]) -> ValidationError:
        """Keeps what Ninja's own drops: the values at fault, and the places that our validators gave."""
        errors = []
        for context in error_contexts:
            is_body = context.model.__ninja_param_source__ == "body"
            for details in context.pydantic_validation_error.errors():
                place = details["loc"]  # it starts with our own name for a body, or for a group of parameters
                errors.append({**details, "loc": place[1:] if is_body or len(place) > 1 else place})
        return ValidationError(errors)


api = _Api(
    title="optserver",
    version="1",
    description=DESCRIPTION,
    auth=PersonalToken(),
    parser=_StrictParser(),
    renderer=_StrictRenderer(),
    docs=Swagger({"validatorUrl": None}),  # the default validator is on another host
)
for area in (
    projects,
    runs,
    evaluations,
    experiments,
    analysis,
    exploring,
    maps,
    transfer,
    sharing,
    notifications,
    worker_status,
    studies,
    teams,
    accounts,
):
    api.add_router("", area.router)
api.add_router("worker", workers.router)


def answer_error(request: HttpRequest, status: int, detail: str, mistakes: Sequence[Mistake] = ()) -> HttpResponse:
    """The one shape of every error."""
    placed = [asdict(mistake) for mistake in mistakes if mistake.place]
    return api.create_response(request, {"detail": detail, "mistakes": placed}, status=status)


@api.exception_handler(InputError)
def _bad_input(request: HttpRequest, error: Any) -> HttpResponse:
    return answer_error(request, 422, str(error), error.mistakes)


@api.exception_handler(ValidationError)
def _misfit(request: HttpRequest, error: Any) -> HttpResponse:
    if any(not details["loc"] and details["type"] == "missing" for details in error.errors):
        return answer_error(request, 422, "send a JSON body; {} takes every default")
    return _bad_input(request, refusal(list_mistakes(error.errors), _read_sent(request)))


def _read_sent(request: HttpRequest) -> Any:
    try:
        return pydantic_core.from_json(request.body)
    except ValueError:
        return None


@api.exception_handler(HttpError)
def _unreadable(request: HttpRequest, error: Any) -> HttpResponse:
    if isinstance(error.__cause__, ValueError):
        return answer_error(request, error.status_code, f"The body is not valid JSON: {error.__cause__}")
    return answer_error(request, error.status_code, str(error))


@api.exception_handler(RequestDataTooBig)
def _too_large(request: HttpRequest, error: Any) -> HttpResponse:
    return answer_error(request, 413, f"The body is past the limit of {settings.DATA_UPLOAD_MAX_MEMORY_SIZE >> 20} MB.")


@api.exception_handler(Exception)
def _unforeseen(request: HttpRequest, error: Any) -> HttpResponse:
    if disk.ran_out(error):
        return answer_error(request, 507, disk.FULL_MESSAGE)
    raise error  # Django logs it, and `handler500` answers


@api.exception_handler(AuthenticationError)
def _unknown(request: HttpRequest, error: Any) -> HttpResponse:
    response = answer_error(request, 401, "Send a valid token of the right kind as 'Authorization: Bearer TOKEN'.")
    response["WWW-Authenticate"] = "Bearer"
    return response


@api.exception_handler(PermissionDenied)
def _forbidden(request: HttpRequest, error: Any) -> HttpResponse:
    return answer_error(request, 403, str(error))


@api.exception_handler(Http404)
def _not_found(request: HttpRequest, error: Any) -> HttpResponse:
    return answer_error(request, 404, "Not found. It may be in the bin, or belong to a team that you are not in.")


def no_such_route(request: HttpRequest) -> HttpResponse:
    return answer_error(request, 404, "Not found. /api/v1/docs lists the routes.")


class WrongMethodAnswer(MiddlewareMixin):
    """Ninja answers a method that a route lacks in plain text, and has no handler for that."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if response.status_code != 405 or not request.path.startswith("/api/"):
            return response
        answer = answer_error(request, 405, f"This route takes {response['Allow']}, not {request.method}.")
        answer["Allow"] = response["Allow"]
        return answer
