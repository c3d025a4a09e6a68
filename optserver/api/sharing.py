"""Notes, the shortlist and share links."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from ninja import Query, Router, Status
from pydantic import Field

from optserver.access import sharing
from optserver.api import evaluations
from optserver.api.accounts import LinkAnswer
from optserver.api.auth import UserRequest, member_run
from optserver.api.messages import Answer, Page, Paging, page_of
from optserver.core.schema import Table
from optserver.runs import notes
from optserver.runs.models import ShareLink
from optserver.teams import links
from optserver.teams.models import Role

router = Router(tags=["sharing"])


class NewNote(Table):
    text: str
    evaluation: int | None = Field(None, description="Without it, a note on the run")


class NoteAnswer(Answer):
    id: int
    evaluation: int | None
    author_name: str
    text: str
    created_at: datetime


class Share(Table):
    name: str = Field("", description="Whom it is meant for")
    days: float | None = Field(30, description="Until it expires; null for never")


class ShareLinkAnswer(Answer):
    id: int
    name: str
    created_at: datetime
    expires_at: datetime | None


class NewShareLink(ShareLinkAnswer, LinkAnswer):
    pass


@router.get("runs/{uuid:run_id}/notes", response=Page[NoteAnswer])
def list_notes(request: UserRequest, run_id: UUID, paging: Query[Paging]) -> dict[str, Any]:
    """On the run and on its designs."""
    return page_of(member_run(request, run_id).notes.all(), paging)


@router.post("runs/{uuid:run_id}/notes", response={201: NoteAnswer})
def add_note(request: UserRequest, run_id: UUID, body: NewNote) -> Status:
    """Plain text, which the whole team sees."""
    return Status(201, notes.add(member_run(request, run_id, Role.EDITOR), request.user, body.text, body.evaluation))


@router.delete("runs/{uuid:run_id}/notes/{int:note_id}", response={204: None})
def delete_note(request: UserRequest, run_id: UUID, note_id: int) -> None:
    """For its author, and for owners."""
    notes.remove(get_object_or_404(member_run(request, run_id, Role.EDITOR).notes, pk=note_id), request.user)


@router.get("runs/{uuid:run_id}/shortlist", response=Page[evaluations.EvaluationAnswer])
def read_shortlist(request: UserRequest, run_id: UUID, paging: Query[Paging]) -> dict[str, Any]:
    """The designs that the team has picked out."""
    run = member_run(request, run_id)
    return page_of(notes.shortlist(run), paging, lambda page: evaluations.described(run, page))


@router.put("runs/{uuid:run_id}/shortlist/{int:number}", response={204: None})
def add_to_shortlist(request: UserRequest, run_id: UUID, number: int) -> None:
    """Doing it twice does no harm."""
    notes.set_shortlisted(member_run(request, run_id, Role.EDITOR), number, True, request.user)


@router.delete("runs/{uuid:run_id}/shortlist/{int:number}", response={204: None})
def remove_from_shortlist(request: UserRequest, run_id: UUID, number: int) -> None:
    """The evaluation itself stays."""
    notes.set_shortlisted(member_run(request, run_id, Role.EDITOR), number, False, request.user)


@router.get("runs/{uuid:run_id}/share-links", response=Page[ShareLinkAnswer])
def list_share_links(request: UserRequest, run_id: UUID, paging: Query[Paging]) -> dict[str, Any]:
    """Those that still work. For editors."""
    return page_of(ShareLink.valid().filter(run=member_run(request, run_id, Role.EDITOR)).order_by("pk"), paging)


@router.post("runs/{uuid:run_id}/share-links", response={201: NewShareLink})
def share_run(request: UserRequest, run_id: UUID, body: Share) -> Status:
    """A link with which anyone can watch this run, without an account."""
    link, path = sharing.share(member_run(request, run_id, Role.EDITOR), body.name, body.days, request.user)
    return Status(201, vars(link) | {"url": links.absolute(request, path)})


@router.delete("runs/{uuid:run_id}/share-links/{int:link_id}", response={204: None})
def revoke_share_link(request: UserRequest, run_id: UUID, link_id: int) -> None:
    """Pages that are open on it lose their connection."""
    sharing.revoke(get_object_or_404(member_run(request, run_id, Role.EDITOR).share_links, pk=link_id), request.user)
