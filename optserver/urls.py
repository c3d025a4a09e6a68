from django.http import HttpRequest, HttpResponse
from django.urls import include, path

from optserver.api.base import answer_error, no_such_route, server_error
from optserver.api.root import api
from optserver.web.views import errors

urlpatterns = [
    path("api/v1/", api.urls),
    path("", include("optserver.web.urls")),
]

handler403 = errors.forbidden


def handler400(request: HttpRequest, exception: Exception) -> HttpResponse:
    if _is_for_api(request):
        return answer_error(400, errors.explain_bad_request(exception))
    return errors.bad_request(request, exception)


def handler404(request: HttpRequest, exception: Exception) -> HttpResponse:
    return no_such_route(request, exception) if _is_for_api(request) else errors.not_found(request, exception)


def handler500(request: HttpRequest) -> HttpResponse:
    return server_error(request) if _is_for_api(request) else errors.server_error(request)


def _is_for_api(request: HttpRequest) -> bool:
    return request.path.startswith("/api/")
