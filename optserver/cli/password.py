"""`optserver reset-password`: the way back in when nobody can log in."""

from typing import Annotated

import typer

from optserver.cli.startup import Data, open_data
from optserver.core.errors import InputError


def reset_password(
    username: Annotated[str | None, typer.Argument(help="[default: the first administrator]")] = None,
    data: Data = None,
) -> None:
    """Print a link with which a user chooses a new password. It works once, within a day."""
    open_data(data)
    from django.conf import settings
    from django.contrib.auth.models import User

    from optserver.core.schema import suggestion
    from optserver.teams import accounts
    from optserver.teams.usernames import find_user

    user = accounts.first_user() if username is None else find_user(username)
    if user is None or not user.is_active:
        names = list(User.objects.filter(is_active=True).values_list("username", flat=True))
        raise InputError(f"there is no active user '{username}'; {suggestion(username or '', names)}")
    place = "at this link" if settings.PUBLIC_URL else "at this path, after the server's address"
    typer.echo(f"{user} can choose a new password {place}:\n{settings.PUBLIC_URL}{accounts.reset_path(user)}")
