"""What a share link's visitor reads of a failure: its kind, and not what the solver printed, which may quote paths.

A worker words each reason as "what happened: what the solver said".
"""

import re
from uuid import UUID

from optserver.runs.models import Run

_FROM_FIRST_QUOTE = re.compile(r"[^.]*: .*", re.DOTALL)  # the first sentence that quotes something, and all after it


def load_run(run_id: UUID, is_for_guest: bool) -> Run:
    run = Run.objects.get(pk=run_id)
    return hide_quotes(run) if is_for_guest else run


def hide_quotes(run: Run) -> Run:
    """Changes this object, which must then not be saved. The results that are loaded through it follow suit."""
    run.is_for_guest = True
    run.message = _FROM_FIRST_QUOTE.sub("", run.message)
    return run


def show_reason(run: Run, reason: str) -> str:
    return reason.partition(": ")[0] if run.is_for_guest else reason
