"""Runs as the options of a menu, under names that tell them apart. parts/run_options.html shows them."""

from collections import defaultdict
from collections.abc import Iterable
from uuid import UUID

from django.db.models import QuerySet
from django.utils.text import Truncator

from optserver.runs.models import Project, Run

NAME_LENGTH = 60


def newest_first(runs: QuerySet[Run]) -> QuerySet[Run]:
    """Without trials, and with all that `group` needs in one query."""
    runs = runs.filter(is_trial=False).select_related("project", "study").order_by("-created_at")
    return runs.defer("project__definition", "project__files")


def group(runs: Iterable[Run], first: Project) -> list[tuple[str, list[tuple[UUID, str]]]]:
    """A heading for each project and each study, with its runs' ids and labels. Those of one project come first."""
    options = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.project_id != first.pk):
        label = f"Run {run.number}: {_shorten(run.name)}" if run.name else f"Run {run.number}"
        options[run.project, run.study].append((run.pk, f"{label} · {run.created_at.day} {run.created_at:%b %Y}"))
    return [(" / ".join(_shorten(str(part)) for part in owner if part), own) for owner, own in options.items()]


def _shorten(name: str) -> str:
    return Truncator(name).chars(NAME_LENGTH)
