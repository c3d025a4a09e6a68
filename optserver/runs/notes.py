"""Notes on runs and designs, and a run's shortlist."""

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied

from optserver.core import limits
from optserver.core.errors import InputError
from optserver.runs import events
from optserver.runs.models import Note, Run, Shortlisted
from optserver.teams import audit_log
from optserver.teams.models import Role

NOTES = "notes"  # the kind of event for any change of notes or shortlist


def add(run: Run, user: User, text: str, evaluation: int | None = None) -> Note:
    text = text.replace("\r\n", "\n").strip()
    if not text or "\0" in text:
        raise InputError("a note needs some plain text")
    if len(text) > limits.NOTE_CHARACTERS:
        raise InputError(f"a note is limited to {limits.NOTE_CHARACTERS:,} characters")
    with events.locked(run.pk) as run:
        if evaluation is not None:
            _require_evaluation(run, evaluation)
        events.publish(run, NOTES)
        audit_log.add(user, "wrote a note" if evaluation is None else f"wrote a note on evaluation {evaluation}", run)
        return Note.objects.create(run=run, evaluation=evaluation, author=user, author_name=user.username, text=text)


def remove(note: Note, user: User) -> None:
    with events.locked(note.run_id) as run:
        if note.author_id != user.pk and run.team.role_of(user) != Role.OWNER:
            raise PermissionDenied("Only its author or an owner of the team may delete a note.")
        audit_log.add(user, f"deleted a note by {note.author_name}", run)
        note.delete()
        events.publish(run, NOTES)


def shortlist(run: Run) -> list[int]:
    """The evaluations' numbers."""
    return list(run.shortlist.values_list("evaluation", flat=True))


def set_shortlisted(run: Run, evaluation: int, listed: bool, user: User | None) -> None:
    with events.locked(run.pk) as run:
        _require_evaluation(run, evaluation)
        if listed:
            _, changed = Shortlisted.objects.get_or_create(run=run, evaluation=evaluation)
        else:
            changed = run.shortlist.filter(evaluation=evaluation).delete()[0] > 0
        if changed:
            events.publish(run, NOTES)
            what = "put evaluation {} on the shortlist" if listed else "took evaluation {} off the shortlist"
            audit_log.add(user, what.format(evaluation), run)


def _require_evaluation(run: Run, number: int) -> None:
    if not run.evaluations.filter(number=number).exists():
        raise InputError(f"the run has no evaluation {number}")
