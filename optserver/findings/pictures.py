"""The pictures among the files that an evaluation's solver left."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from uuid import UUID

from django.urls import reverse

from optserver.runs.models import Attempt, Run
from optserver.storage import files
from optserver_worker.pictures import MOST_PICTURES, find_media_type

REPORT_BYTES = 15 << 20  # of the pictures in one report, so that it can still be sent by mail


@dataclass(frozen=True)
class SolverPicture:
    number: int
    """Of its evaluation."""
    name: str
    """Its path, after its case if it has one."""
    url: str
    digest: str
    size: int

    @property
    def data_url(self) -> str:
        """For a page that stands alone. In an `img` element, not even an SVG runs a script or loads a file."""
        content = base64.b64encode(files.path_of(self.digest).read_bytes()).decode()
        return f"data:{find_media_type(self.name)};base64,{content}"


def list_pictures(run: Run, *numbers: int) -> list[SolverPicture]:
    """Of each evaluation and case: those of the attempt that succeeded, or else of the last that failed."""
    reported = Attempt.objects.filter(evaluation__run=run, evaluation__number__in=numbers)
    rows = reported.filter(state__in=(Attempt.State.OK, Attempt.State.FAILED)).values_list(
        "state", "evaluation__number", "case", "pk", "kept"
    )
    chosen: dict[tuple[int, str], tuple[UUID | None, dict]] = {}
    for _, number, case, lease, kept in sorted(rows, key=lambda row: row[0] == Attempt.State.OK):
        chosen[number, case] = lease, kept
    pictures = []
    for number, case in product(numbers, run.problem.case_names or [""]):
        attempt_id, kept = chosen.get((number, case), (None, {}))
        for path in sorted(filter(find_media_type, kept))[:MOST_PICTURES]:
            url = reverse("evaluation-picture", args=[run.pk, number, attempt_id, path])
            name = f"{case}: {path}" if case else path
            pictures.append(SolverPicture(number, name, url, kept[path]["digest"], kept[path]["size"]))
    return pictures


def gather_for_report(run: Run, numbers: Iterable[int]) -> tuple[dict[str, list[SolverPicture]], int]:
    """Those of some evaluations by name, and how many were left out for their size. The first numbers go first."""
    by_name: dict[str, list[SolverPicture]] = {}
    room, left_out = REPORT_BYTES, 0
    for picture in list_pictures(run, *dict.fromkeys(numbers)):
        if picture.size > room:
            left_out += 1
        else:
            by_name.setdefault(picture.name, []).append(picture)
            room -= picture.size
    return by_name, left_out
