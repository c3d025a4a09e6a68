"""A username is shown as it was chosen, and matches in any letter case."""

from django.contrib.auth.models import User


def find_user(typed: str) -> User | None:
    """The exact spelling wins. The comparison is made here, since SQLite knows the cases of ASCII letters only."""
    if exact := User.objects.filter(username=typed).first():
        return exact
    names = User.objects.order_by("pk").values_list("username", flat=True)
    stored = next((name for name in names if name.casefold() == typed.casefold()), None)
    return User.objects.filter(username=stored).first() if stored else None
