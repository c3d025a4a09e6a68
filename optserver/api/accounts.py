"""One's own account and tokens, and what an administrator does to other accounts."""

from datetime import datetime
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Status
from pydantic import Field

from optserver.access import lookups, rights
from optserver.api.auth import UserRequest
from optserver.api.messages import Answer, Page, Paging, page_of
from optserver.core.schema import Table
from optserver.teams import links, people
from optserver.teams.models import ApiToken
from optserver.teams.names import checked_name

router = Router(tags=["accounts"])


class Person(Answer):
    id: int
    username: str
    is_administrator: bool
    is_active: bool
    may_set_up_code: bool


class PersonChange(Table):
    is_administrator: bool | None = None
    is_active: bool | None = None
    may_set_up_code: bool | None = None


class Named(Table):
    name: str


class TokenInfo(Answer):
    id: int
    name: str
    created_at: datetime


class UsedToken(TokenInfo):
    used_at: datetime | None


class NewToken(TokenInfo):
    secret: str = Field(description="Shown this once")


class LinkAnswer(Answer):
    url: str = Field(description="Shown this once")


@router.get("me", response=Person)
def get_me(request: UserRequest) -> Person:
    """Whose token this is."""
    return _described([request.user])[0]


@router.get("tokens", response=Page[UsedToken])
def list_tokens(request: UserRequest, paging: Query[Paging]) -> dict[str, Any]:
    """Your personal tokens."""
    return page_of(request.user.api_tokens.order_by("pk"), paging)


@router.post("tokens", response={201: NewToken})
def create_token(request: UserRequest, body: Named) -> Status:
    """Makes another token, which may do all that you may."""
    token, secret = ApiToken.issue(user=request.user, name=checked_name(body.name))
    return Status(201, vars(token) | {"secret": secret})


@router.delete("tokens/{int:token_id}", response={204: None})
def revoke_token(request: UserRequest, token_id: int) -> None:
    """Revokes one of your tokens."""
    get_object_or_404(request.user.api_tokens, pk=token_id).delete()


@router.get("people", response=Page[Person])
def list_people(request: UserRequest, paging: Query[Paging]) -> dict[str, Any]:
    """Every account. For administrators."""
    lookups.administrator(request)
    return page_of(User.objects.order_by("pk"), paging, _described)


@router.patch("people/{int:user_id}", response=Person)
def change_person(request: UserRequest, user_id: int, body: PersonChange) -> Person:
    """For administrators. On local slots, the permission to set up code equals access to the server's account."""
    lookups.administrator(request)
    person = get_object_or_404(User, pk=user_id)
    with transaction.atomic():
        if body.may_set_up_code is not None:
            people.set_code_permission(person, body.may_set_up_code, request.user)
        if body.is_active is not None:
            rights.set_active(person, body.is_active, request.user)
        if body.is_administrator is not None:
            rights.set_administrator(person, body.is_administrator, request.user)
    return _described([person])[0]


@router.post("people/{int:user_id}/reset-link", response={201: LinkAnswer})
def create_reset_link(request: UserRequest, user_id: int) -> Status:
    """A link with which the person chooses a new password. For administrators."""
    lookups.administrator(request)
    person = get_object_or_404(User, pk=user_id, is_active=True)
    return Status(201, {"url": links.absolute(request, people.reset_path_for(person, request.user))})


def _described(users: list[User]) -> list[Person]:
    granted = set(people.code_permission().user_set.values_list("pk", flat=True))
    return [
        Person(
            **vars(user), is_administrator=user.is_superuser, may_set_up_code=user.is_superuser or user.pk in granted
        )
        for user in users
    ]
