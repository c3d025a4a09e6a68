"""A project as an archive that another server imports. It may be running meanwhile."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import Max, Q

from optserver.formats import archive
from optserver.formats.zip_file import file_chunks, write_zip
from optserver.runs import events, notes
from optserver.runs.models import Attempt, Checkpoint, Evaluation, Project, Run
from optserver.runs.models.evaluation import unpack
from optserver.storage import files
from optserver.transfer.chunked_rows import split_numbers
from optserver.transfer.downloads import Download, file_name

Member = tuple[str, Iterable[bytes]]


def download(project: Project) -> Download:
    return Download(write_archive(project), file_name(project.name, ".zip"))


def write_archive(project: Project) -> Iterator[bytes]:
    """What is in the bin stays behind."""
    return write_zip(_members(project))


def _members(project: Project) -> Iterator[Member]:
    studies = list(project.studies.filter(deleted_at=None).order_by("created_at"))
    runs = list(project.runs.filter(Q(study=None) | Q(study__in=studies), deleted_at=None).order_by("number"))
    index = archive.ProjectRecord(
        format=archive.FORMAT,
        created_at=project.created_at,
        definition=project.definition,
        files=project.files,
        runs=[run.number for run in runs],
        last_run_number=project.last_run_number,
        studies=[archive.StudyRecord.model_validate(study) for study in studies],
    )
    yield archive.INDEX, [index.line()]
    digests = {entry.digest for entry in index.files.values()}
    for run in runs:
        yield from _run_members(run, studies.index(run.study) if run.study else None, digests)
    for digest in sorted(digests):
        yield f"files/{digest}", file_chunks(files.path_of(digest).open("rb"))


def _run_members(run: Run, study: int | None, digests: set[str]) -> Iterator[Member]:
    # The algorithm's state must match the designs that it has proposed. Results that arrive later do no harm.
    with events.locked(run.pk) as run:
        record = _run_record(run, study)
        generations = list(run.generations.order_by("number").values(*archive.GenerationRecord.model_fields))
        last = run.evaluations.aggregate(last=Max("number", default=0))["last"]
    digests.update(entry.digest for entry in record.files.values())
    yield archive.member(run.number, "run.json"), [record.line()]
    lines = (archive.GenerationRecord(**_plain(row)).line() for row in generations)
    yield archive.member(run.number, "generations.jsonl"), lines
    yield archive.member(run.number, "evaluations.jsonl"), _evaluation_lines(run, last, digests)


def _run_record(run: Run, study: int | None) -> archive.RunRecord:
    checkpoint = Checkpoint.objects.get(run=run)
    own = {name: getattr(run, name) for name in archive.RunRecord.model_fields if hasattr(run, name)}
    others = {
        "definition": run.problem.to_dict(),
        "parent": run.parent and run.parent.number,
        "study": study,
        "message": "" if run.waiting else run.message,
        "steps": checkpoint.steps,
        "algorithm_state": checkpoint.state,
        "notes": list(run.notes.all()),
        "shortlist": notes.shortlist(run),
    }
    return archive.RunRecord(**_plain(own | others))


def _evaluation_lines(run: Run, last: int, digests: set[str]) -> Iterator[bytes]:
    fields = [name for name in archive.EvaluationRecord.model_fields if name != "attempts"]
    for span in split_numbers(run, last, with_attempts=True):
        chunk = Evaluation.objects.filter(run=run, number__range=span)
        rows = list(chunk.order_by("number").values("pk", *fields))
        attempts = defaultdict(list)
        for attempt in Attempt.objects.filter(evaluation__in=chunk).values(
            "evaluation", *archive.AttemptRecord.model_fields
        ):
            attempts[attempt["evaluation"]].append(attempt)
            digests.update(entry["digest"] for entry in attempt["kept"].values())
        yield b"".join(_evaluation_record(row, attempts[row["pk"]]).line() for row in rows)


def _evaluation_record(row: dict[str, Any], attempts: list[dict[str, Any]]) -> archive.EvaluationRecord:
    numbers = {name: unpack(row[name]).tolist() for name in ("point", "suggested", "values") if row[name] is not None}
    return archive.EvaluationRecord.model_validate(_plain(row) | numbers | {"attempts": attempts})


def _plain(row: dict[str, Any]) -> dict[str, Any]:
    return {name: bytes(value) if isinstance(value, memoryview) else value for name, value in row.items()}
