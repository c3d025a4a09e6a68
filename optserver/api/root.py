"""The HTTP API, for users and workers."""

from typing import Any

import pydantic_core
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.operation import Operation
from ninja.parser import Parser
from ninja.renderers import JSONRenderer

from optserver.api import (
    accounts,
    analysis,
    evaluations,
    maps,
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
from optserver.api.reference import Reference
from optserver.core.errors import InputError
from optserver.core.schema import SHOWN_ERRORS

DESCRIPTION = (
    "Send a personal token, made on your account page, as `Authorization: Bearer TOKEN`. Viewers may read, and editors "
    "may change, unless a route says otherwise. An error is JSON with one message, in `detail`."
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


api = _Api(
    title="optserver",
    version="1",
    description=DESCRIPTION,
    auth=PersonalToken(),
    parser=_StrictParser(),
    renderer=_StrictRenderer(),
    docs=Reference(),
)
for area in (projects, runs, evaluations, analysis, maps, transfer, sharing, worker_status, studies, teams, accounts):
    api.add_router("", area.router)
api.add_router("worker", workers.router)


def _error(request: HttpRequest, status: int, detail: str) -> HttpResponse:
    return api.create_response(request, {"detail": detail}, status=status)


@api.exception_handler(InputError)
def _bad_input(request: HttpRequest, error: Any) -> HttpResponse:
    return _error(request, 422, str(error))


@api.exception_handler(ValidationError)
def _misfit(request: HttpRequest, error: Any) -> HttpResponse:
    return _error(request, 422, "\n".join(map(_cause, error.errors[:SHOWN_ERRORS])))


def _cause(details: dict[str, Any]) -> str:
    source, *place = details["loc"]
    keys = ", ".join(map(str, place[1:] if source == "body" else place))  # the first is our own name for the body
    message = details["msg"].removeprefix("Value error, ")
    if source == "body" and not keys and details["type"] == "missing":
        return "send a JSON body; {} takes every default"
    return f"{keys or source}: {message}" if keys or details["type"] != "value_error" else message


@api.exception_handler(HttpError)
def _unreadable(request: HttpRequest, error: Any) -> HttpResponse:
    return _error(request, error.status_code, f"{error}: {error.__cause__}" if error.__cause__ else str(error))


@api.exception_handler(AuthenticationError)
def _unknown(request: HttpRequest, error: Any) -> HttpResponse:
    response = _error(request, 401, "Send a valid token of the right kind as 'Authorization: Bearer TOKEN'.")
    response["WWW-Authenticate"] = "Bearer"
    return response


@api.exception_handler(PermissionDenied)
def _forbidden(request: HttpRequest, error: Any) -> HttpResponse:
    return _error(request, 403, str(error))


@api.exception_handler(Http404)
def _not_found(request: HttpRequest, error: Any) -> HttpResponse:
    return _error(request, 404, "Not found. It may be in the bin, or belong to a team that you are not in.")


def no_such_route(request: HttpRequest) -> HttpResponse:
    return _error(request, 404, "Not found. /api/v1/docs lists the routes.")


class WrongMethodAnswer(MiddlewareMixin):
    """Ninja answers a method that a route lacks in plain text, and has no handler for that."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if response.status_code != 405 or not request.path.startswith("/api/"):
            return response
        answer = _error(request, 405, f"This route takes {response['Allow']}, not {request.method}.")
        answer["Allow"] = response["Allow"]
        return answer
