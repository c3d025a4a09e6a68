import os
import subprocess
import sys
import time

import pytest
from django.urls import reverse

from optserver.access import bin, sharing
from optserver.cli import transfer
from optserver.coordinator import ownership, studies
from optserver.core.errors import InputError
from optserver.maps import datasets
from optserver.runs import continuing, lifecycle, notes, projects, unused_files
from optserver.runs.models import Attempt, Dataset, Evaluation, Project, Run, Study
from optserver.storage import database, files
from optserver.teams.models import ApiToken
from tests.making import FakeSlots, drive
from tests.web.forms import fields_at


@pytest.fixture(autouse=True)
def own_data_folder(settings, tmp_path):
    settings.DATA_FOLDER = tmp_path


def stored_long_ago(content):
    entry = files.store([content])
    os.utime(files.path_of(entry.digest), (0, time.time() - 2 * unused_files.GRACE_SECONDS))
    return entry


def exists(entry):
    return files.path_of(entry.digest).exists()


def test_deleting_for_good_frees_only_the_files_that_nothing_else_uses(owner, make_project):
    own, kept, in_project, in_run, in_attempt = (stored_long_ago(bytes(size)) for size in (1000, 20, 3, 4, 5))
    project = projects.change_files(make_project(), {"a": own, "b": in_project, "c": in_run, "d": in_attempt}, None)
    run = drive(lifecycle.start(project, owner))
    Attempt.objects.filter(evaluation__run=run).update(kept=files.as_stored({"flow.vtk": kept}))
    notes.add(run, owner, "Thin"), sharing.share(run, "", None, owner)
    other = projects.change_files(make_project(solver={"command": "./c"}), {"c": in_run}, None)
    other_run = drive(lifecycle.start(other, None))
    Attempt.objects.filter(evaluation__run=other_run).update(kept=files.as_stored({"d": in_attempt}))
    projects.change_files(other, {"b": in_project, "c": None}, None)
    bin.discard(other_run, owner)  # it can still be restored, so its files count

    bin.discard(project, owner)
    assert bin.erase([project], owner) == 1020
    assert list(map(exists, (own, kept, in_project, in_run, in_attempt))) == [False, False, True, True, True]
    assert list(Project.objects.all()) == [other] and Evaluation.objects.count() == 20
    lines = project.team.audit_log.filter(what__in=("wrote a note", "deleted the project for good"))
    assert [(line.subject, line.path) for line in lines] == [("test", ""), ("test / Run 1", "")]


def test_deleting_for_good_removes_the_folders_that_a_command_kept_of_failures(
    owner, make_project, django_capture_on_commit_callbacks
):
    erased, other = (lifecycle.start(make_project(), None) for _ in range(2))
    for run in (erased, other):
        (ownership.work_folder(run.pk) / "failed").mkdir(parents=True)
    bin.discard(erased.project, owner)
    with django_capture_on_commit_callbacks(execute=True):
        bin.erase([erased.project], owner)
    assert [ownership.work_folder(run.pk).exists() for run in (erased, other)] == [False, True]


def test_a_file_that_an_upload_or_a_backup_is_about_to_use_stays(db):
    again, unused = stored_long_ago(b"again"), stored_long_ago(b"unused")
    new = files.store([b"new"])
    files.store([b"again"])
    with unused_files.held():
        assert unused_files.free() == 0
    unused_files.free()
    assert list(map(exists, (again, new, unused))) == [True, True, False]


def test_no_file_is_freed_while_another_database_uses_the_data_folder(db, tmp_path, caplog):
    entry, others = stored_long_ago(b"the other's"), {"DATABASE_URL": f"sqlite:///{tmp_path}/other"}
    opening = f"from optserver.cli.startup import Path, open_data; open_data(Path({str(tmp_path)!r}))"
    subprocess.run([sys.executable, "-c", opening], env=os.environ | others, check=True)
    assert (unused_files.free(), exists(entry)) == (0, True)
    mark = tmp_path / "databases" / "sqlite-other"
    assert f"delete {mark}" in caplog.text
    mark.rename(database._locate_mark())
    assert (unused_files.free(), exists(entry)) == (11, False)


def test_what_a_killed_upload_has_left_is_freed(db, tmp_path):
    def chunks():
        (draft,) = (path for path in tmp_path.glob("files/**/*") if path.is_file())
        (left := draft.with_name("left")).write_text("half")
        os.utime(left, (0, 0))
        yield b"whole"

    entry = files.store(chunks())
    assert (unused_files.free(), exists(entry)) == (4, True)


def test_emptying_the_bin_asks_first_and_takes_only_what_it_listed(client, team, owner, make_project):
    client.force_login(owner)
    project = make_project()
    run, restored, later = (drive(lifecycle.start(project, None)) for _ in range(3))
    continued = continuing.continue_as_new(run, run.problem, None)
    study, dataset = (
        studies.start(project, None, studies.StudySettings(seeds=2)),
        datasets.open_stream(team, owner, "NEAT"),
    )
    for thing in (run, restored, study, dataset):
        bin.discard(thing, owner)
    path = reverse("bin-erase", args=[team.pk])
    assert "cannot be undone" in client.get(path).text
    confirmed = fields_at(client, path)
    bin.restore(restored, owner), bin.discard(later, owner)
    client.post(path)
    assert len(bin.contents(team)) == 4
    assert "3 things are deleted for good" in client.post(path, confirmed, follow=True).text
    assert set(Run.objects.all()) == {restored, later, continued}
    assert not Study.objects.exists() and not Dataset.objects.exists()
    assert continued.evaluations.filter(origin="earlier", status="ok").count() == 20


def test_what_was_restored_and_deleted_again_since_the_list_was_made_is_kept(client, team, owner, make_project):
    client.force_login(owner)
    bin.discard(project := make_project(), owner)
    confirmed = fields_at(client, path := reverse("bin-erase", args=[team.pk]))
    bin.restore(project, owner), lifecycle.start(project, None), bin.discard(project, owner)
    assert "The bin has changed" in client.post(path, confirmed, follow=True).text
    assert project.runs.exists()


def test_a_run_is_offered_for_restoring_only_once_its_study_is_back(team, owner, make_project):
    study = studies.start(make_project(), None, studies.StudySettings(seeds=1))
    bin.discard(run := study.runs.get(), owner), bin.discard(study, owner)
    assert bin.contents(team) == [study]
    bin.restore(study, owner)
    assert bin.contents(team) == [run]


def test_the_api_deletes_only_what_is_in_the_bin_and_a_late_worker_does_no_harm(client, team, owner, make_project):
    run, slots = drive(lifecycle.start(make_project(), None), rounds=1), FakeSlots()
    [job] = slots.claim(1)
    headers = {"authorization": f"Bearer {ApiToken.issue(user=owner, name='laptop')[1]}"}
    path = f"/api/v1/teams/{team.pk}/bin/{run.pk}"
    assert client.delete(path, headers=headers).status_code == 404
    bin.discard(run, owner)
    assert client.delete(path, headers=headers).json() == {"freed_bytes": 0}
    slots.report(job, {"f": 1.0})
    assert not Evaluation.objects.exists()


def test_a_run_that_a_command_still_holds_is_not_erased(owner, make_project):
    bin.discard(run := lifecycle.start(make_project(), None), owner)
    Run.objects.update(owned=True)
    with pytest.raises(InputError, match="still working"):
        bin.erase([run], owner)
    assert Run.objects.exists()


def test_the_latest_run_to_export_is_none_of_a_study_in_the_bin(make_project):
    run = drive(lifecycle.start(make_project(), None))
    bin.discard(studies.start(run.project, None, studies.StudySettings(seeds=2)), None)
    assert transfer.find_run(run.project, None) == run
