"""An API without routes: how it reads and writes JSON, and how it answers errors."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import pydantic_core
from django.conf import settings
from django.core.exceptions import PermissionDenied, RequestDataTooBig
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin
from ninja import NinjaAPI, Swagger
from ninja.errors import AuthenticationError, HttpError, ValidationError, ValidationErrorContext
from ninja.openapi.schema import OpenAPISchema
from ninja.operation import Operation
from ninja.parser import Parser
from ninja.renderers import JSONRenderer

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
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._descriptions: dict[str | None, OpenAPISchema] = {}

    def get_openapi_schema(self, *, path_prefix: str | None = None, **options: Any) -> OpenAPISchema:
        """Made once, since that takes half a second and anybody may ask."""
        if path_prefix not in self._descriptions:
            self._descriptions[path_prefix] = super().get_openapi_schema(path_prefix=path_prefix, **options)
        return self._descriptions[path_prefix]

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


def make_api() -> NinjaAPI:
    api = _Api(
        title="optserver",
        version="1",
        description=DESCRIPTION,
        auth=PersonalToken(),
        parser=_StrictParser(),
        renderer=_StrictRenderer(),
        docs=Swagger({"validatorUrl": None}),  # the default validator is on another host
    )
    api.add_exception_handler(InputError, _bad_input)
    api.add_exception_handler(ValidationError, _misfit)
    api.add_exception_handler(HttpError, _unreadable)
    api.add_exception_handler(RequestDataTooBig, _too_large)
    api.add_exception_handler(Exception, _unforeseen)
    api.add_exception_handler(AuthenticationError, _unknown)
    api.add_exception_handler(PermissionDenied, _forbidden)
    api.add_exception_handler(Http404, _not_found)
    return api


def answer_error(status: int, detail: str, mistakes: Sequence[Mistake] = ()) -> HttpResponse:
    """The one shape of every error."""
    placed = [asdict(mistake) for mistake in mistakes if mistake.place]
    return JsonResponse({"detail": detail, "mistakes": placed}, status=status)


def _bad_input(request: HttpRequest, error: Any) -> HttpResponse:
    return answer_error(422, str(error), error.mistakes)


def _misfit(request: HttpRequest, error: Any) -> HttpResponse:
    if any(not details["loc"] and details["type"] == "missing" for details in error.errors):
        return answer_error(422, "send a JSON body; {} takes every default")
    return _bad_input(request, refusal(list_mistakes(error.errors), _read_sent(request)))


def _read_sent(request: HttpRequest) -> Any:
    try:
        return pydantic_core.from_json(request.body)
    except ValueError:
        return None


def _unreadable(request: HttpRequest, error: Any) -> HttpResponse:
    if isinstance(error.__cause__, ValueError):
        return answer_error(error.status_code, f"The body is not valid JSON: {error.__cause__}")
    return answer_error(error.status_code, str(error))


def _too_large(request: HttpRequest, error: Any) -> HttpResponse:
    return answer_error(413, f"The body is past the limit of {settings.DATA_UPLOAD_MAX_MEMORY_SIZE >> 20} MB.")


def _unforeseen(request: HttpRequest, error: Any) -> HttpResponse:
    if disk.ran_out(error):
        return answer_error(507, disk.FULL_MESSAGE)
    raise error  # Django logs it, and `handler500` answers


def _unknown(request: HttpRequest, error: Any) -> HttpResponse:
    response = answer_error(401, "Send a valid token of the right kind as 'Authorization: Bearer TOKEN'.")
    response["WWW-Authenticate"] = "Bearer"
    return response


def _forbidden(request: HttpRequest, error: Any) -> HttpResponse:
    return answer_error(403, str(error))


def _not_found(request: HttpRequest, error: Any) -> HttpResponse:
    return answer_error(404, "Not found. It may be in the bin, or belong to a team that you are not in.")


def no_such_route(request: HttpRequest, exception: Exception) -> HttpResponse:
    return answer_error(404, "Not found. /api/v1/docs lists the routes.")


def server_error(request: HttpRequest) -> HttpResponse:
    return answer_error(500, "The server's log has the details of what went wrong.")


class WrongMethodAnswer(MiddlewareMixin):
    """Ninja answers a method that a route lacks in plain text, and has no handler for that."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if response.status_code != 405 or not request.path.startswith("/api/"):
            return response
        answer = answer_error(405, f"This route takes {response['Allow']}, not {request.method}.")
        answer["Allow"] = response["Allow"]
        return answer
