"""A project from an archive: whole, or not at all. Nothing in it runs until someone resumes it."""

import zlib
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction

from optserver.core import limits
from optserver.core.errors import InputError, naming
from optserver.core.other_outputs import select_other_outputs
from optserver.core.problem import Problem
from optserver.core.search.state import load_state
from optserver.core.settings import RunSettings
from optserver.core.space import Space
from optserver.formats import archive
from optserver.runs import events, projects
from optserver.runs.models import Attempt, Checkpoint, Evaluation, Generation, Note, Project, Run, Shortlisted, Study
from optserver.runs.models.evaluation import pack
from optserver.runs.outcomes import storable
from optserver.storage import files
from optserver.teams.models import Team
from optserver.transfer.chunked_rows import CHUNK_ROWS, group_by_size

WAS_RUNNING = "It was running when it was exported. Resume it to go on here."
MOST_EVALUATIONS = 2 * limits.EVALUATIONS  # a whole budget, and as many earlier results


def require_permission(user: User | None) -> None:
    if not projects.may_set_up_code(user):
        raise PermissionDenied(
            "Importing a project takes the permission to set up code, which an administrator grants."
        )


def read_archive(file: IO[bytes], team: Team, user: User | None) -> Project:
    require_permission(user)
    reader = _StoringReader(file)
    problem, entries = Problem.from_dict(reader.project.definition), reader.store(reader.project.files)
    for number in set(reader.project.runs):  # a mesh takes minutes, for which the database must not be held
        reader.store(reader.run(number).files)
    with transaction.atomic():
        project = projects.restore(team, _rename_if_taken(problem, team), entries, user)
        project.created_at = reader.project.created_at
        project.last_run_number = max([reader.project.last_run_number, *reader.project.runs])
        project.save(update_fields=["created_at", "last_run_number"])
        studies: dict[int | None, Study] = dict(enumerate(_study(project, each) for each in reader.project.studies))
        runs: dict[int | None, Run] = {}
        for number in sorted(set(reader.project.runs)):
            record = reader.run(number)
            run = Run(project=project, number=number, parent=runs.get(record.parent), study=studies.get(record.study))
            with naming(f"run {number}"):
                runs[number] = _run(reader, record, run)
    return project


def _rename_if_taken(problem: Problem, team: Team) -> Problem:
    """A copy beside its original is called 'wing (2)'."""
    taken = set(team.projects.filter(deleted_at=None).values_list("name", flat=True))
    names = [problem.name, *(f"{problem.name[:190]} ({number})" for number in range(2, len(taken) + 2))]
    return problem.model_copy(update={"name": next(name for name in names if name not in taken)})


class _StoringReader(archive.ArchiveReader):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self._sizes: dict[str, int] = {}

    def store(self, listed: archive.Files) -> files.Manifest:
        """Each file comes from the archive itself: naming a digest must not reach another team's file."""
        for name, entry in listed.items():
            if entry.digest not in self._sizes:
                stored = files.store(self.content(entry))
                self._sizes[stored.digest] = stored.size
            if self._sizes.get(entry.digest) != entry.size:
                raise InputError(f"is damaged: {name} is not the file that was exported")
        return files.manifest({name: entry.model_dump() for name, entry in listed.items()})


def _study(project: Project, record: archive.StudyRecord) -> Study:
    with naming(f"study '{record.name}'"):
        for pairs in record.variant_pairs:
            RunSettings.from_dict(dict(pairs))
    study = Study.objects.create(project=project, name=record.name, variant_pairs=record.variant_pairs)
    Study.objects.filter(pk=study.pk).update(created_at=record.created_at)
    return study


def _run(reader: _StoringReader, record: archive.RunRecord, run: Run) -> Run:
    problem, entries = projects.read_for_run(Problem.from_dict(record.definition), reader.store(record.files))
    projects.check_files(entries, problem)
    if reader.project.format == 1:
        problem = problem.with_settings(archive.SETTINGS_OF_FORMAT_1)
    for name in ("name", "is_trial", "state", "message", "created_at", "forgiven", "place"):
        setattr(run, name, getattr(record, name))
    run.problem, run.files, run.seconds = problem, files.as_stored(entries), record.seconds
    if run.state == Run.State.RUNNING:
        run.state, run.message = Run.State.PAUSED, WAS_RUNNING
    run.save()
    Checkpoint.objects.create(run=run, steps=record.steps, state=_checked_state(record.algorithm_state))
    count = _evaluations(reader, run, problem)
    events.publish(run, events.EVALUATIONS, range(1, count + 1))  # for a reader who follows the run from its start
    Generation.objects.bulk_create(_generations(reader, run, problem, count), batch_size=CHUNK_ROWS)
    if max([*record.shortlist, *(note.evaluation or 0 for note in record.notes)], default=0) > count:
        raise InputError("is damaged: a note or the shortlist names an evaluation that is not there")
    Note.objects.bulk_create(Note(run=run, **vars(note)) for note in record.notes)
    Shortlisted.objects.bulk_create(Shortlisted(run=run, evaluation=number) for number in set(record.shortlist))
    return run


def _checked_state(state: bytes | None) -> bytes | None:
    if state is None:
        return None
    try:
        if len(zlib.decompressobj().decompress(state, limits.RECORD_BYTES)) == limits.RECORD_BYTES:
            raise InputError(f"its algorithm's state is past the limit of {limits.RECORD_BYTES >> 20} MB")
        load_state(state)
    except InputError:
        raise
    except (zlib.error, ValueError, TypeError, KeyError, RecursionError):
        raise InputError("is damaged: its algorithm's state cannot be read") from None
    return state


def _evaluations(reader: _StoringReader, run: Run, problem: Problem) -> int:
    records = reader.records(archive.EvaluationRecord, archive.member(run.number, "evaluations.jsonl"))
    count = 0
    for chunk in group_by_size(records):
        _check_evaluations(chunk, problem, count + 1)
        if (count := count + len(chunk)) > MOST_EVALUATIONS:
            raise InputError(f"is past the limit of {MOST_EVALUATIONS:,} evaluations")
        Evaluation.objects.bulk_create([_evaluation(run, problem, record) for record in chunk])
        keys = dict(run.evaluations.filter(number__gte=chunk[0].number).values_list("number", "pk"))
        attempts = [_attempt(reader, keys[record.number], each) for record in chunk for each in record.attempts]
        Attempt.objects.bulk_create(attempts)
    return count


def _check_evaluations(chunk: list[archive.EvaluationRecord], problem: Problem, first: int) -> None:
    outputs = len(problem.output_names)
    choices = {k: len(v.choices) for k, v in enumerate(problem.variables) if v.type == "choice"}
    for number, record in enumerate(chunk, first):
        points = [point for point in (record.point, record.suggested) if point is not None]
        fits = (
            record.number == number
            and all(len(point) == len(problem.variables) for point in points)
            and all(point[k] in range(count) for point in points for k, count in choices.items())
            and (len(record.values or ()) == outputs if record.status == "ok" else record.values is None)
            and (record.predicted is None or len(record.predicted) == 8 * len(problem.objectives))
            and (record.status != "ok" or isinstance(record.outputs, dict))
            and (len(record.pruning.extrapolated) == outputs if record.pruning else record.status != "pruned")
            and _has_fitting_cases(record, problem)
            and record.fidelity < max(len(problem.fidelities), 1)
        )
        if not fits:
            raise InputError(f"is damaged: evaluation {number} is missing or does not fit the problem")


def _has_fitting_cases(record: archive.EvaluationRecord, problem: Problem) -> bool:
    solved = {attempt.case for attempt in record.attempts if attempt.state != "failed"}
    expected = {""} if problem.is_manual or not problem.cases else {*problem.case_names}  # people enter all at once
    return solved <= expected and {*(record.cases or ())} <= {*problem.case_names}


def _evaluation(run: Run, problem: Problem, record: archive.EvaluationRecord) -> Evaluation:
    fields: dict[str, Any] = vars(record) | {"point": pack(record.point), "outputs": storable(record.outputs)}
    del fields["attempts"]
    fields["pruning"] = record.pruning and record.pruning.model_dump()
    if record.cases is not None:
        fields["cases"] = {name: state.model_dump() for name, state in record.cases.items()}
    fields |= {name: pack(fields[name]) for name in ("suggested", "values") if fields[name] is not None}
    if record.status == Evaluation.Status.OK:
        fields["other_outputs"] = select_other_outputs(problem, fields["outputs"]) or None
    evaluation = Evaluation(run_id=run.pk, **fields)
    if evaluation.status in Evaluation.OPEN:  # its worker reports to the other server, and here nobody has asked for it
        evaluation.held = evaluation.requested
        evaluation.status = evaluation.status_without_attempt(run)
    return evaluation


def _attempt(reader: _StoringReader, evaluation_id: int, record: archive.AttemptRecord) -> Attempt:
    kept = files.as_stored(reader.store(record.kept))
    state = Attempt.State.RELEASED if record.state == Attempt.State.LEASED else record.state
    fields = vars(record) | {"kept": kept, "state": state, "progress": record.progress and record.progress.model_dump()}
    fields |= {name: storable(fields[name]) for name in ("late_outputs", "doubted_outputs")}
    return Attempt(evaluation_id=evaluation_id, **fields)


def _generations(reader: _StoringReader, run: Run, problem: Problem, evaluations: int) -> Iterator[Generation]:
    records = reader.records(archive.GenerationRecord, archive.member(run.number, "generations.jsonl"))
    row_bytes, objectives = np.float32().nbytes * max(Space(problem).dim, 1), len(problem.objectives)
    for number, (record, _) in enumerate(records, 1):
        screened, rest = divmod(len(record.screened), row_bytes)
        fits = (
            record.number == number <= evaluations
            and max(record.members, default=0) <= evaluations
            and not rest
            and len(record.screened_predicted) in (0, 8 * objectives * screened)
            and (
                record.importance is None or list(map(len, record.importance)) == [len(problem.variables)] * objectives
            )
        )
        if not fits:
            raise InputError(f"is damaged: generation {number} is missing or does not fit the problem")
        yield Generation(run=run, **vars(record))
