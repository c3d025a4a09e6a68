import contextlib
import io
import json
import zipfile

import pytest
from django.core.exceptions import PermissionDenied
from django.db import connection
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from optserver.access import bin
from optserver.cli import transfer
from optserver.coordinator import studies
from optserver.core.errors import InputError
from optserver.core.problem import Problem
from optserver.formats import archive
from optserver.runs import continuing, lifecycle, notes, projects, steering
from optserver.runs.models import Attempt, Checkpoint, Evaluation, Generation, Note, Project, Run, Shortlisted, Study
from optserver.storage import files
from optserver.teams.models import Team
from optserver.transfer import chunked_rows, exports
from optserver.transfer.archive_export import write_archive
from optserver.transfer.archive_import import read_archive
from tests.making import FakeSlots, drive, problem_dict, sphere

RUN, EVALUATIONS = "runs/1/run.json", "runs/1/evaluations.jsonl"
# What belongs to one server, and so is made anew by an import. A new field fails the round trip until it is placed.
LOCAL = {
    Project: {"id", "team_id", "source", "created_by_id"},
    Run: {"id", "project_id", "parent_id", "study_id", "created_by_id", "revision"},
    Study: {"id", "project_id", "created_by_id"},
    Checkpoint: {"run_id", "holder", "held_until"},
    Note: {"id", "run_id", "author_id"},
    Shortlisted: {"id", "run_id"},
    Generation: {"id", "run_id"},
    Evaluation: {"id", "run_id"},
    Attempt: {"id", "evaluation_id", "worker_id"},
}


def solve(design):
    return {"error": "=mesh\n翼"} if design["x1"] > 0.8 else sphere(design) | {"cp": [0.1, 5e-324], "mach": 1 / 3}


def exported(project):
    return b"".join(write_archive(project))


def imported(content, team, user=None):
    """Into a team of its own, as on another server, unless a user's rights are tried."""
    team = team if user else Team.objects.create(name=f"{team.name} elsewhere")
    return read_archive(io.BytesIO(content), team, user)


def stored(project):
    tables = {
        Project: Project.objects.filter(pk=project.pk),
        Note: Note.objects.filter(run__project=project),
        Shortlisted: Shortlisted.objects.filter(run__project=project),
        Study: project.studies.all(),
        Run: project.runs.order_by("number"),
        Checkpoint: Checkpoint.objects.filter(run__project=project).order_by("run__number"),
        Generation: Generation.objects.filter(run__project=project).order_by("run__number", "number"),
        Evaluation: Evaluation.objects.filter(run__project=project).order_by("run__number", "number"),
        Attempt: Attempt.objects.filter(evaluation__run__project=project).order_by("evaluation__number", "started_at"),
    }
    return {
        model: [{key: value for key, value in row.items() if key not in LOCAL[model]} for row in rows.values()]
        for model, rows in tables.items()
    }


def edited(content, change):
    """`change` alters a dictionary of the archive's members."""
    with zipfile.ZipFile(io.BytesIO(content)) as old:
        members = {name: old.read(name) for name in old.namelist()}
    change(members)
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new:
        for name, data in members.items():
            new.writestr(name, data)
    return file.getvalue()


def replacing(name, old, new):
    return lambda members: members.update({name: members[name].replace(old, new, 1)})


@pytest.fixture
def project(team, owner):
    """With a paused run of a command, and one that continues it."""
    run = {"algorithm": "ipe", "budget": 60, "population": 10, "seed": 1, "neighbours": 5, "exact_share": 0.3}
    problem = Problem.from_dict(problem_dict(solver={"command": "./solve.sh", "retries": 1}, run=run))
    entries = {"solve.sh": files.store([b"#!/bin/sh\n"], executable=True), "mesh/翼.dat": files.store([bytes(9000)])}
    project = projects.create(team, problem, entries, None)
    first = drive(lifecycle.start(project, None, name="first"), solve, rounds=8)
    lifecycle.pause(first)
    steering.set_excluded(first, 2, True)
    notes.add(first, owner, "Looks <b>wrong</b>\nto me", evaluation=2)
    notes.set_shortlisted(first, 3, True, owner)
    Attempt.objects.filter(evaluation__number=1).update(
        kept=files.as_stored({"flow.vtk": files.store([b"flow"])}), log="log"
    )
    lifecycle.cancel(continuing.continue_as_new(first, first.problem, None))
    return project


def test_a_round_trip_keeps_every_bit(project, team, settings, tmp_path):
    content = exported(project)
    settings.DATA_FOLDER = tmp_path
    copy = imported(content, team)
    before = stored(project)
    assert any(row["screened"] for row in before[Generation]) and any(row["predicted"] for row in before[Evaluation])
    assert stored(copy) == before
    assert copy.runs.get(number=2).parent == copy.runs.get(number=1)
    assert sorted(path.read_bytes() for path in tmp_path.glob("files/*/*")) == [bytes(9000), b"#!/bin/sh\n", b"flow"]


@pytest.mark.parametrize("algorithm", ["ga", "ipe", "auto"])
def test_a_run_exported_in_mid_generation_goes_on_with_the_same_designs(make_project, team, algorithm):
    project = make_project(run={"algorithm": algorithm, "budget": 30, "population": 8, "seed": 2})
    slots = FakeSlots(slots=3)
    original = drive(lifecycle.start(project, None), rounds=4, slots=slots)
    under_way = slots.claim()
    copy = imported(exported(project), team).runs.get()
    assert under_way and copy.state == Run.State.PAUSED
    for job in under_way:
        slots.report(job, sphere(job.design), seconds=0.5)
    expected = "".join(exports.as_csv(drive(original, slots=slots)))
    lifecycle.resume(copy)
    assert "".join(exports.as_csv(drive(copy))) == expected


def test_a_study_travels_with_its_runs_and_waits_to_be_resumed(make_project, team):
    project, plan = make_project(), studies.StudySettings(seeds=2, grid={"population": [4, 6]})
    study, binned = (studies.start(project, None, plan) for _ in range(2))
    bin.discard(binned, None)
    copy = imported(exported(project), team)
    twin = copy.studies.get()
    assert stored(copy)[Study] == [row for row in stored(project)[Study] if not row["deleted_at"]]
    assert list(studies.runs_of(twin).values("name", "place")) == list(studies.runs_of(study).values("name", "place"))
    assert (copy.runs.count(), studies.state(twin)) == (4, Run.State.PAUSED)


def test_importing_takes_the_permission_to_set_up_code(project, team, owner):
    with pytest.raises(PermissionDenied):
        imported(exported(project), team, owner)


def test_an_archive_that_was_unpacked_and_zipped_again_is_read(project, team):
    def into_folder(members):
        members.update({f"wing/{name}": members.pop(name) for name in list(members)} | {"__MACOSX/._wing": b""})

    assert stored(imported(edited(exported(project), into_folder), team)) == stored(project)


def swap_files(members):
    members.update({name: b"other" for name in members if name.startswith("files/")})


def drop_an_evaluation(members):
    members[EVALUATIONS] = members[EVALUATIONS].partition(b"\n")[2]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (replacing(archive.INDEX, b'"format":2', b'"format":3'), "newer version"),
        (replacing(archive.INDEX, b'"solve.sh"', b'"../solve.sh"'), "inside the problem's folder"),
        (replacing(RUN, b'"solve.sh"', b'"/tmp/solve.sh"'), "inside the problem's folder"),
        (replacing(EVALUATIONS, b'"flow.vtk"', b'"../flow.vtk"'), "inside the problem's folder"),
        (replacing(EVALUATIONS, b'"point":[', b'"point":[1,'), "evaluation 1 .* does not fit"),
        (replacing(RUN, b'"algorithm_state":"', b'"algorithm_state":"AAAA'), "state cannot be read"),
        (drop_an_evaluation, "evaluation 1 is missing"),
        (swap_files, "is not the file that was exported"),
        (lambda members: members.pop("runs/2/run.json"), "runs/2/run.json is missing"),
        (lambda members: members.pop(archive.INDEX), "is not a project archive"),
        (lambda members: members.update(padding=bytes(30 << 20)), "unpacks past the limit"),
    ],
)
def test_a_faulty_archive_is_refused_whole(project, team, change, cause):
    with pytest.raises(InputError, match=cause):
        imported(edited(exported(project), change), team)
    assert (Project.objects.count(), Run.objects.count()) == (1, 2)


def test_no_name_in_an_archive_becomes_a_path(project, team, settings, tmp_path):
    content = edited(exported(project), lambda members: members.update({"../out": b"x", "files/../../out": b"x"}))
    settings.DATA_FOLDER = tmp_path / "data"
    settings.DATA_FOLDER.mkdir()
    imported(content, team)
    assert [len(path.name) for path in tmp_path.rglob("*") if path.is_file()] == [64] * 3


def test_no_damage_makes_the_import_crash(project, team):
    content = exported(project)
    names = [name for name in zipfile.ZipFile(io.BytesIO(content)).namelist() if ".json" in name and "/2/" not in name]

    @settings(max_examples=60, suppress_health_check=list(HealthCheck))
    @given(
        st.data(), st.sampled_from(names), st.sampled_from([None, -1, 0, 2**70, "", "\0", [], [[]], {}, {"a": 1}, 0.5])
    )
    def check(data, name, value):
        def spoil(members):
            first, _, rest = members[name].partition(b"\n")
            record = json.loads(first)
            record[data.draw(st.sampled_from(sorted(record)))] = value
            members[name] = json.dumps(record).encode() + b"\n" + rest

        place = data.draw(st.integers(0, len(content) - 1))
        for damaged in (edited(content, spoil), content[:place] + b"\xff" + content[place + 1 :]):
            with contextlib.suppress(InputError):
                assert json.loads("".join(exports.as_json(imported(damaged, team).runs.first())))["evaluations"]

    check()


def test_a_copy_beside_its_original_has_another_name(make_project, team):
    content = exported(make_project())
    assert [read_archive(io.BytesIO(content), team, None).name for _ in range(2)] == ["test (2)", "test (3)"]


def test_large_outputs_and_logs_make_small_chunks(make_project, monkeypatch):
    monkeypatch.setattr(chunked_rows, "CHUNK_BYTES", 5000)
    run = drive(lifecycle.start(make_project(), None, {"budget": 6}), sphere)
    run.evaluations.filter(number=2).update(outputs={"field": [0.125] * 1000})
    Attempt.objects.filter(evaluation__run=run, evaluation__number=4).update(log="x" * 5000)
    assert list(chunked_rows.split_numbers(run, 6)) == [(1, 2), (3, 6)]
    assert list(chunked_rows.split_numbers(run, 5, with_attempts=True)) == [(1, 2), (3, 4), (5, 5)]


@pytest.mark.parametrize("objectives", [[], [{"name": "cost", "formula": "price * f"}]])
def test_a_plan_with_formulas_travels_and_goes_on(make_project, team, objectives):
    first, second = problem_dict()["variables"]
    project = make_project(
        variables=[first, second | {"active_if": "x1 > 0.5"}],
        objectives=objectives,
        constraints=[{"name": "x1", "max": 0.9, "tolerance": 0.01}],
        solver={"command": "solve", "values": {"price": 2}},
        run={"algorithm": "sobol", "budget": 12},
    )
    run = drive(lifecycle.start(project, None), rounds=1)
    copy = imported(exported(project), team).runs.get()
    lifecycle.resume(copy)
    assert copy.problem == run.problem
    assert "".join(exports.as_csv(drive(copy))) == "".join(exports.as_csv(drive(run)))


def test_the_command_holds_no_transaction_while_it_stores_a_mesh(make_project, tmp_path, monkeypatch):
    project = projects.change_files(make_project(), {"mesh": files.store([b"nodes"])}, None)
    transfer.save(path := tmp_path / "project.zip", write_archive(project))
    depths, store = [], files.store
    monkeypatch.setattr(transfer, "open_data", lambda data: None)
    monkeypatch.setattr(files, "store", lambda chunks: depths.append(len(connection.atomic_blocks)) or store(chunks))
    transfer.import_project(path)
    assert depths == [len(connection.atomic_blocks)]
