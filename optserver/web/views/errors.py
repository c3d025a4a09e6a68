"""The pages for what went wrong."""

import re

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import SuspiciousOperation
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from optserver.access.lookups import LoginRequired
from optserver.coordinator import disk
from optserver.core.errors import InputError
from optserver.web.forms import answers

UNFORESEEN = "The server's log has the details of what went wrong."


def page(request: HttpRequest, status: int, title: str, cause: str) -> HttpResponse:
    if answers.is_from_script(request):
        return answers.refuse([answers.Fault(cause)], status)
    return render(request, "error.html", {"title": title, "cause": cause}, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _page_without_visitor(request, 400, "That request cannot be used", explain_bad_request(exception))


def explain_bad_request(exception: Exception) -> str:
    causes = {
        "DisallowedHost": "The server does not answer to this name. Its operator can add it to OPTSERVER_HOSTS.",
        "TooManyFieldsSent": "The form has more rows than a problem may have.",
        "RequestDataTooBig": "The form holds more text than the server takes.",
    }
    known = isinstance(exception, SuspiciousOperation) and causes.get(type(exception).__name__)
    return known or "The server could not read it."


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, LoginRequired):
        if answers.is_from_script(request):
            return answers.refuse(
                [answers.Fault("You are logged out. Log in in another tab, then try again here.")], 401
            )
        return redirect_to_login(request.get_full_path()) if request.method == "GET" else redirect("login")
    return page(request, 403, "You may not do that", str(exception) or "Ask an owner of the team.")


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return page(request, 403, "That form has expired", f"Go back, reload the page and send it again.\n{reason}")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return page(request, 404, "Nothing here", "It may be in the bin, or belong to a team that you are not in.")


def dead_link(request: HttpRequest) -> HttpResponse:
    return page(request, 404, "This link no longer works", "It was used, revoked, or has expired. Ask for a new one.")


def full_disk(request: HttpRequest) -> HttpResponse:
    return _page_without_visitor(request, 507, "Nothing was saved", disk.FULL_MESSAGE)


def server_error(request: HttpRequest) -> HttpResponse:
    return _page_without_visitor(request, 500, "Something went wrong", UNFORESEEN)


def _page_without_visitor(request: HttpRequest, status: int, title: str, cause: str) -> HttpResponse:
    """For when the session or the database may be what is broken."""
    if answers.is_from_script(request):
        return answers.refuse([answers.Fault(cause)], status)
    return HttpResponse(render_to_string("error.html", {"title": title, "cause": cause}), status=status)


class InputErrorPage(MiddlewareMixin):
    """Shows the message of an InputError that the view had no better place for, and says when the disk is full."""

    def process_view(self, request: HttpRequest, view: object, args: object, parts: dict[str, object]) -> None:
        """An id that no database can hold belongs to nothing."""
        ids = [str(part) for key, part in parts.items() if key.endswith("_id")]
        if any(re.fullmatch(r"[-+]?[0-9]{19,}", part) for part in ids):
            raise Http404

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if isinstance(exception, answers.Faults) and answers.is_from_script(request):
            return answers.refuse(exception.faults, 400)
        if isinstance(exception, InputError):
            return page(request, 400, "That cannot be done", answers.describe(exception))
        return full_disk(request) if disk.ran_out(exception) else None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        """Somebody has opened the address to which a form is sent."""
        if response.status_code != 405 or response.content or request.path.startswith("/api/"):
            return response
        answer = page(request, 405, "There is no page here", "This address only takes a form. Nothing was changed.")
        answer["Allow"] = response["Allow"]
        return answer
