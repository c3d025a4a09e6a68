"""What an administrator may do to an account. Pages and the API take rights away through access/rights.py."""

from django.contrib.auth.models import Permission, User
from django.core.exceptions import PermissionDenied
from django.db import transaction

from optserver.core.errors import InputError
from optserver.teams import accounts, audit_log
from optserver.teams.models import ResetLink, Team


def code_permission() -> Permission:
    return Permission.objects.get(content_type__app_label="teams", codename="set_up_code")


@transaction.atomic
def set_code_permission(person: User, granted: bool, administrator: User) -> None:
    if granted:
        person.user_permissions.add(code_permission())
    else:
        person.user_permissions.remove(code_permission())
    _add_to_audit_logs(administrator, f"{'allowed' if granted else 'no longer allows'} {person} to set up code", person)


@transaction.atomic
def set_active(person: User, active: bool, administrator: User) -> None:
    """A disabled account keeps its roles, but its password, sessions and tokens let nobody in."""
    if person == administrator and not active:
        raise InputError("you cannot disable your own account")
    _require_still_administrator(administrator)
    person.is_active = active
    person.save(update_fields=["is_active"])
    if not active:
        accounts.revoke_links_of(person)
        if person.is_superuser:
            _revoke_reset_links()
    _add_to_audit_logs(administrator, f"{'enabled' if active else 'disabled'} the account of {person}", person)


@transaction.atomic
def set_administrator(person: User, granted: bool, administrator: User) -> None:
    """Nobody gives it up by themselves, so one administrator always remains."""
    if person == administrator and not granted:
        raise InputError("you cannot withdraw your own rights as an administrator; another administrator can")
    _require_still_administrator(administrator)
    if person.is_superuser == granted:
        return
    person.is_superuser = granted
    person.save(update_fields=["is_superuser"])
    if not granted:
        _revoke_reset_links()
    for team in Team.objects.all():  # an administrator acts as an owner of each
        audit_log.add(administrator, f"made {person} {'an' if granted else 'no longer an'} administrator", team)


def _require_still_administrator(administrator: User) -> None:
    """Of two who take each other's rights at once, only the first succeeds."""
    administrators = User.objects.filter(is_superuser=True, is_active=True).order_by("pk")
    if administrator not in administrators.select_for_update(no_key=True):
        raise PermissionDenied("This takes an administrator.")


def reset_path_for(person: User, administrator: User) -> str:
    _add_to_audit_logs(administrator, f"made a password reset link for {person}", person)
    return accounts.reset_path(person)


def _revoke_reset_links() -> None:
    """A departing administrator may have made any of them, and kept it."""
    ResetLink.objects.all().delete()


def _add_to_audit_logs(administrator: User, what: str, person: User) -> None:
    for team in Team.objects.filter(memberships__user=person):
        audit_log.add(administrator, what, team)
