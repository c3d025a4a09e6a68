"""Showing a new token or link once, on a page that is safe to reload.

The form that makes it redirects to that page. The secret travels there in a cookie, so the server keeps only its hash.
"""

from typing import Any

from django.conf import settings
from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.cache import add_never_cache_headers

COOKIE = "new_secret"
COOKIE_SECONDS = 60


def redirect_with_secret(request: HttpRequest, path: str, secret: str, label: str) -> HttpResponse:
    """The view at `path` answers with `render_with_secret`."""
    response = redirect(path)
    response.set_cookie(
        COOKIE,
        signing.dumps({"secret": secret, "secret_label": label}, salt=_salt(request, path)),
        max_age=COOKIE_SECONDS,
        path=path,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Strict",
    )
    return response


def render_with_secret(request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
    """If a secret waits for this page, the template gets `secret` and `secret_label`, for parts/secret.html."""
    try:
        waiting = signing.loads(request.COOKIES.get(COOKIE, ""), salt=_salt(request, request.path))
    except signing.BadSignature:
        return render(request, template, context)
    response = render(request, template, context | waiting)
    response.delete_cookie(COOKIE, path=request.path)
    add_never_cache_headers(response)
    return response


def _salt(request: HttpRequest, path: str) -> str:
    """Only this user sees it, and only on this page."""
    return f"{COOKIE} {request.user.pk} {path}"
