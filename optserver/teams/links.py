"""Addresses that are passed on to other people."""

from django.conf import settings
from django.http import HttpRequest


def origin(request: HttpRequest) -> str:
    """What stands before a path."""
    return absolute(request, "/").removesuffix("/")


def absolute(request: HttpRequest, path: str) -> str:
    return f"{settings.PUBLIC_URL}{path}" if settings.PUBLIC_URL else request.build_absolute_uri(path)
